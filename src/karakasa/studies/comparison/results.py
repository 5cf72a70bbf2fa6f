"""What a comparison finds."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias

from karakasa.crypto.channel import Traffic
from karakasa.mining.estimate import Estimate
from karakasa.studies.curves import Scores
from karakasa.studies.scores import Metric

Protection: TypeAlias = Literal["k-anonymity", "private-training", "noise", "joint", "survey"]


@dataclass(frozen=True)
class Result:
    """One protection at one setting, or with "none" an unprotected model.

    `cost` is against the unprotected result with the same `model`. `seconds` and `traffic` are
    means over the folds. One that did `not_run` has only the reason.
    """

    protection: Protection | Literal["none"]
    model: str
    k: int | None = None
    epsilon: float | None = None
    trusts: str = ""
    leaks: str = ""
    not_run: str | None = None
    scores: Scores = field(default_factory=dict)
    cost: Estimate | None = None
    seconds: float | None = None
    traffic: Traffic | None = None
    commands: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """`results` are grouped by model, each group's unprotected one first.

    `choices` has, for each protection that ran, its strongest setting whose cost is within
    `tolerance`, or else the one that costs least. If no schema was given, the choices that need
    one first need `draft_command`.
    """

    target: str
    metric: Metric
    tolerance: float
    rows: int
    rows_used: int
    people: int
    folds: int
    folds_run: int
    baseline: Scores
    results: tuple[Result, ...]
    choices: tuple[Result, ...]
    draft_command: str | None
    cautions: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return asdict(self)
