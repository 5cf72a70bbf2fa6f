"""A curve of quality against k: as a table, in words, and as a page."""

from typing import TYPE_CHECKING, Any

from karakasa.reports.page import render
from karakasa.reports.plots import AFTER, ALERT, BEFORE, INK, SERIES, plot
from karakasa.reports.scores import (
    METRIC_NAMES,
    cost_heading,
    cost_text,
    score_axis,
    score_heading,
    score_text,
    tolerance_text,
)
from karakasa.studies.curves import Curve, Point, Scores
from karakasa.wording import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def table_of(curve: Curve) -> tuple[list[str], list[list[str]]]:
    """A header and rows of text. Each figure in brackets is a 95% interval."""

    def scores(found: Scores) -> list[str]:
        return [score_text(name, one) for name, one in found.items()]

    def row(point: Point) -> list[str]:
        name = "original" if point.k == 1 else f"{point.k}{' *' * (point.k == curve.recommended)}"
        if point.unreachable:
            return [name, "not reached", *[""] * (len(header) - 2)]
        shares = [percent(share or 0) for share in (point.risk, point.average_risk, point.loss)]
        return [name, *shares, *scores(point.scores), cost_text(point.cost)]

    names = map(score_heading, curve.baseline)
    header = ["k", "worst risk", "mean risk", "loss", *names, cost_heading(curve.metric)]
    baseline = ["baseline", "", "", "", *scores(curve.baseline), ""]
    return header, [row(curve.original), *map(row, curve.points), baseline]


def advice(curve: Curve) -> str:
    """The recommendation, in a sentence."""
    amount = tolerance_text(curve.metric, curve.tolerance)
    limit = f"{amount} of the original rows' {METRIC_NAMES[curve.metric]}"
    costs = [(point.cost.value, point.k) for point in curve.points if point.cost]
    if not costs:
        return "No k tried can be reached. Try smaller ones."
    if curve.recommended is None:
        return (
            f"No k tried is within {limit}; k = {min(costs)[1]} comes nearest. "
            "Accept more with --tolerance."
        )
    return f"Recommended: k = {curve.recommended}, the largest within {limit}."


def unreached(curve: Curve) -> list[str]:
    """Why each missing k is missing."""
    return [
        f"k = {point.k} was not reached on the training rows. {point.unreachable}"
        for point in curve.points
        if point.unreachable
    ]


def method_of(curve: Curve) -> str:
    """How the figures were made."""
    run = "" if curve.folds_run == curve.folds else f"{curve.folds_run} of "
    return (
        f"Measured on {run}{curve.folds} folds of {curve.people:,} people, each held out before "
        "anonymizing. Brackets hold 95% intervals."
    )


def curve_page(curve: Curve, name: str) -> str:
    """The whole result. `name` is the table's."""
    header, rows = table_of(curve)
    reached = [point for point in curve.points if not point.unreachable]

    def draw(figure: "Figure") -> None:
        quality, privacy = figure.subplots(1, 2, width_ratios=(3, 2))
        _draw_quality(quality, curve, reached)
        ks = [point.k for point in reached]
        privacy.plot(ks, [100 * (p.risk or 0) for p in reached], "s-", c=ALERT, label="worst risk")
        privacy.plot(ks, [100 * (p.loss or 0) for p in reached], "^-", c=SERIES[1], label="loss")
        privacy.set(title="Risk and information loss, %", ylim=(0, None))
        k_axes([quality, privacy], ks)
        figure.legend(loc="outside lower center", ncols=4)

    alt = f"{METRIC_NAMES[curve.metric]}, risk and information loss against k"
    return render(
        "curve.html",
        curve=curve,
        name=name,
        header=header,
        rows=rows,
        advice=advice(curve),
        unreached=unreached(curve),
        method=method_of(curve),
        picture=plot(draw, alt, height=3.4) if reached else "",
    )


def k_axes(panels: Any, ks: list[int]) -> None:
    """Give each panel a logarithmic axis that is marked at these values of k."""
    marked = ks[:: 1 + len(ks) // 10]
    for axes in panels:
        axes.set(xscale="log", xlabel="k")
        axes.minorticks_off()
        axes.set_xticks(marked, map(str, marked))
        axes.grid(axis="y", alpha=0.3)


def _draw_quality(axes: Any, curve: Curve, reached: list[Point]) -> None:
    metric, (title, scale) = curve.metric, score_axis(curve.metric)
    found = [point.scores[metric] for point in reached]
    margins = [
        [scale * (s.value - s.low) for s in found],
        [scale * (s.high - s.value) for s in found],
    ]
    ks, values = [point.k for point in reached], [scale * score.value for score in found]
    axes.errorbar(ks, values, margins, fmt="o-", c=AFTER, capsize=3, label="on the release")
    original = scale * curve.original.scores[metric].value
    worst = original * (1 + curve.tolerance) if scale == 1 else original - 100 * curve.tolerance
    axes.axhline(original, c=INK, ls="--", lw=1, label="on the original rows")
    axes.axhspan(original, worst, color=BEFORE, alpha=0.35, lw=0, label="tolerance")
    axes.axhline(scale * curve.baseline[metric].value, c=INK, ls=":", lw=1, label="baseline")
    if curve.recommended:
        chosen = (curve.recommended, values[ks.index(curve.recommended)])
        axes.plot(*chosen, "o", ms=13, mfc="none", mec=INK, label="recommended")
    axes.set_title(title)
