"""Scores and costs, as the studies' tables and pages write them."""

from karakasa.mining.estimate import Estimate
from karakasa.studies.scores import Metric
from karakasa.wording import number

METRIC_NAMES = {"accuracy": "accuracy", "balanced-accuracy": "balanced accuracy", "rmse": "RMSE"}


def score_heading(metric: Metric) -> str:
    """The heading over a column of `score_text`."""
    return METRIC_NAMES[metric] + ("" if metric == "rmse" else ", %")


def score_text(metric: Metric, score: Estimate) -> str:
    """A score, with its interval in brackets."""
    if metric == "rmse":
        return f"{number(score.value)} [{number(score.low)}, {number(score.high)}]"
    return _hundredths(score, ".1f")


def score_axis(metric: Metric) -> tuple[str, int]:
    """The title of an axis of scores, and what to multiply them by."""
    if metric == "rmse":
        return "RMSE (lower is better)", 1
    return score_heading(metric).capitalize(), 100


def cost_heading(metric: Metric) -> str:
    """The heading over a column of `cost_text`."""
    return "cost, %" if metric == "rmse" else "cost, points"


def tolerance_text(metric: Metric, tolerance: float) -> str:
    """`1 point` of accuracy, or `1%` of RMSE."""
    size = f"{100 * tolerance:g}"
    return f"{size}%" if metric == "rmse" else f"{size} point{'s' * (size != '1')}"


def cost_text(cost: Estimate | None) -> str:
    """A signed cost, with its interval in brackets."""
    return "" if cost is None else _hundredths(cost, "+z.1f")


def _hundredths(share: Estimate, form: str) -> str:
    value, low, high = (format(100 * x, form) for x in (share.value, share.low, share.high))
    return f"{value} [{low}, {high}]"
