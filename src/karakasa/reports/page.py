"""Pages: one file each, with no script and nothing to fetch, in which users' text stays text."""

import datetime
from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined

from karakasa.wording import counted, number, percent


def render(template: str, **context: object) -> str:
    """Fill a template from `templates/`. It extends `base.html`, and may use `parts.html`."""
    page = _environment().get_template(template)
    return page.render(today=datetime.date.today(), version=version("karakasa"), **context)


def _heading(text: str) -> str:
    """A terminal table's heading, as a page writes it. A symbol such as k stays as it is."""
    return text if len(text) == 1 else text[0].upper() + text[1:]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("karakasa.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, heading=_heading, number=number, percent=percent)
    return environment
