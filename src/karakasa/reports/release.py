"""The two documents of a release: one for its reviewer, and one for the public."""

import math
from typing import Protocol

from karakasa import progress
from karakasa.anonymity.auditing.comparison import compare
from karakasa.anonymity.auditing.meanings import members_in_release
from karakasa.anonymity.auditing.risk import DEFAULT_THRESHOLD
from karakasa.anonymity.plan import Role
from karakasa.anonymity.release import Finished, Release
from karakasa.reports import distributions
from karakasa.reports.page import render
from karakasa.reports.risk_plots import risk_plot
from karakasa.tables.table import Kind, kind_of

# Of a wide table, the columns that lost most are drawn.
COLUMNS_DRAWN = 18

_UNRECODED = {
    Role.SENSITIVE: "Unchanged",
    Role.TARGET: "Unchanged",
    Role.KEEP: "Unchanged and unprotected",
    Role.PERSON: "Removed, after counting people by it",
    Role.PSEUDONYM: "Replaced by a random code",
    Role.DROP: "Removed",
}


class ModelCost(Protocol):
    """A model's score on held-out rows, by what it was trained on. `baseline` uses no columns."""

    @property
    def metric(self) -> str: ...
    @property
    def original(self) -> float: ...
    @property
    def released(self) -> float: ...
    @property
    def baseline(self) -> float: ...


def reviewer_report(
    release: Release, *, threshold: float = DEFAULT_THRESHOLD, model_cost: ModelCost | None = None
) -> str:
    """A confidential HTML page: what was done, the risk that is left, and a block to sign."""
    with progress.task("Writing the report"):
        found = compare(release, threshold)
        sizes = {"Source": found.before.measures.sizes, "Release": found.after.measures.sizes}
        return render(
            "release.html",
            name=release.source.path.name if release.source.path else "a table",
            manifest=release.manifest,
            review=release.review,
            notes=release.notes,
            techniques={name: _technique(release, name) for name in release.review.decisions},
            found=found,
            threshold=threshold,
            k_needed=math.ceil(1 / threshold),
            model_cost=model_cost,
            risk_plot=risk_plot(sizes, threshold, "group"),
            **_distributions(release),
        )


def public_notice(release: Finished) -> str:
    """An HTML page that lists the kinds of information released, and nothing of how."""
    pseudonym = release.manifest.pseudonym
    kinds = [name for name in release.rows.columns if name != pseudonym]
    return render("notice.html", kinds=kinds, has_code=pseudonym is not None)


def _technique(release: Release, name: str) -> str:
    role = release.review.decisions[name].role
    preset = release.review.safe_harbor
    first = preset.changed.get(name) if preset else None
    if role in _UNRECODED:
        technique = _UNRECODED[role]
    elif release.manifest.method == "lattice":
        technique = "A label, at one level for all rows"
    elif release.manifest.method == "generalize":
        technique = "A label that fits the whole group"
    elif (moved := release.manifest.displacement) and name in moved.numbers:
        technique = "The group's mean"
    else:
        technique = "A value that is typical of the group"
    if first is None:
        return technique
    then = technique.lower().replace("unchanged", "otherwise unchanged")
    return f"Safe Harbor ({first}), and {'then ' * (role not in _UNRECODED)}{then}"


def _distributions(release: Release) -> dict[str, object]:
    review, quasi = release.review, release.manifest.quasi
    drawn = sorted(quasi, key=lambda name: -review.column_loss[name])[:COLUMNS_DRAWN]
    members = members_in_release(release)
    histograms, tallies = [], []
    for name in sorted(drawn, key=quasi.index):
        column = review.original[name], release.frame[name], members.get(name, {})
        if kind_of(review.original[name].dtype) is Kind.CATEGORY:
            tallies.append(distributions.tally(*column, release.manifest.promise.k))
        elif histogram := distributions.histogram(*column):
            histograms.append(histogram)
    return {
        "histogram_plot": distributions.histogram_plot(histograms) if histograms else None,
        "tallies": tallies,
        "columns_drawn": len(drawn),
    }
