"""A table made ready for a method, and what a method hands back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.promise import Promise, Subjects
from karakasa.anonymity.settings import Settings

if TYPE_CHECKING:
    from karakasa.anonymity.displacement import Displacement
    from karakasa.anonymity.generalization.meanings import Meanings


@dataclass(frozen=True)
class Job:
    """`codes` are labels written in digits. `linked` says that pseudonyms will link rows."""

    quasi: pl.DataFrame
    promise: Promise
    subjects: Subjects
    settings: Settings
    codes: tuple[str, ...] = ()
    linked: bool = False
    target: str | None = None
    hierarchies: Mapping[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Recoded:
    """The released quasi-identifiers of the source's `rows`, and what was lost."""

    quasi: pl.DataFrame
    rows: NDArray[np.int64]
    loss: float
    column_loss: Mapping[str, float]
    notes: tuple[str, ...] = ()
    displacement: "Displacement | None" = None
    labels: "Meanings | None" = None
    hierarchies: Callable[[], Mapping[str, str]] | None = None
