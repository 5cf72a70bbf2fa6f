"""Where a party keeps its files between runs, by the XDG Base Directory Specification."""

import os
from pathlib import Path

from karakasa.errors import OutputError


def own_folder(variable: str, in_home: str) -> Path:
    """Our folder under `$variable`. A relative one is ignored: it would move with the caller."""
    base = Path(os.environ.get(variable, ""))
    try:
        return (base if base.is_absolute() else Path.home() / in_home) / "karakasa"
    except RuntimeError:
        raise OutputError(
            "This account has no home folder.", f"Set {variable} to a lasting folder's full path."
        ) from None
