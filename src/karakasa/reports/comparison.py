"""A comparison of the protections: as a table, in words, and as a page."""

from typing import TYPE_CHECKING

from karakasa.reports.page import render
from karakasa.reports.plots import AFTER, BEFORE, INK, plot
from karakasa.reports.scores import (
    METRIC_NAMES,
    cost_heading,
    cost_text,
    score_axis,
    score_heading,
    score_text,
    tolerance_text,
)
from karakasa.studies.comparison.results import Comparison, Result
from karakasa.studies.comparison.terms import TERMS
from karakasa.studies.curves import is_within
from karakasa.wording import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DRAFT_ADVICE = (
    "All but k-anonymity need a public schema. This writes a draft from the rows. Edit it until it "
    "says only what you knew without them."
)
ADDRESS_ADVICE = (
    "As written, one machine plays every party, and partner.csv stands for the partner's rows. For "
    "real use, each party runs its own lines, with a host name in place of 127.0.0.1."
)


def name_of(result: Result) -> str:
    """`local noise, ε = 3`, or `unprotected tree`."""
    name = TERMS[result.protection].name
    if result.protection == "none":
        return f"{name} {result.model}"
    if result.epsilon is not None:
        return f"{name}, ε = {result.epsilon:g}"
    return name if result.k is None else f"{name}, k = {result.k}"


def table_of(found: Comparison) -> tuple[list[str], list[list[str]]]:
    """A header, a row of text for each result, and the baseline's."""
    metric = found.metric

    def row(result: Result) -> list[str]:
        return [
            name_of(result),
            "not run" if result.not_run else score_text(metric, result.scores[metric]),
            cost_text(result.cost),
            result.trusts,
            result.leaks,
            "" if result.seconds is None else f"{max(result.seconds, 0.01):.2f} s",
            f"{number((sent.sent + sent.received) / 1e6)} MB" if (sent := result.traffic) else "",
        ]

    usual = "always the mean" if metric == "rmse" else "always the commonest"
    baseline = [usual, score_text(metric, found.baseline[metric]), *[""] * 5]
    header = [
        "protection",
        score_heading(metric),
        cost_heading(metric),
        "trusts",
        "leaks",
        "time",
        "traffic",
    ]
    return header, [*map(row, found.results), baseline]


def not_run(found: Comparison) -> list[str]:
    """Each reason, once, with the results that it stopped."""
    stopped: dict[str, list[str]] = {}
    for result in found.results:
        if result.not_run:
            stopped.setdefault(result.not_run, []).append(name_of(result))
    return [f"Not run: {'; '.join(names)}. {reason}" for reason, names in stopped.items()]


def verdict(found: Comparison, choice: Result) -> str:
    """Why this setting of its protection is the one shown."""
    assert choice.cost
    unit = "%" if found.metric == "rmse" else " points"
    cost = f"It costs {100 * choice.cost.value:z.1f}{unit}"
    sign = -1 if found.metric == "rmse" else 1
    if sign * choice.scores[found.metric].value <= sign * found.baseline[found.metric].value:
        return f"{cost}, and does no better than the baseline."
    if not is_within(choice.cost.value, found.tolerance):
        several = sum(result.protection == choice.protection for result in found.results) > 1
        return f"{cost}, over the tolerance{', and no setting tried costs less' * several}."
    unsure = ", though its interval reaches past it" * (choice.cost.high > found.tolerance)
    return f"{cost}, within the tolerance{unsure}."


def method_of(found: Comparison) -> str:
    """How the figures were made."""
    run = "" if found.folds_run == found.folds else f"{found.folds_run} of "
    return (
        f"Measured on {run}{found.folds} folds of {found.people:,} people, each held out before "
        "any protection. Cost is against the unprotected model above it. Brackets hold 95% "
        f"intervals{', which leave out the luck of the noise' * (found.folds_run == 1)}. These "
        "figures come from the true rows, and no guarantee covers them."
    )


def comparison_page(found: Comparison, name: str) -> str:
    """The whole result. `name` is the table's."""
    header, rows = table_of(found)
    shown = [result for result in found.results if not result.not_run]
    alt = f"The {METRIC_NAMES[found.metric]} of each protection, beside the unprotected models"
    return render(
        "comparison.html",
        found=found,
        name=name,
        header=header,
        rows=zip(rows, [*found.results, None], strict=True),
        not_run=not_run(found),
        method=method_of(found),
        choices=[(name_of(c), TERMS[c.protection], verdict(found, c), c) for c in found.choices],
        tolerance=tolerance_text(found.metric, found.tolerance),
        draft_advice=DRAFT_ADVICE,
        address_advice=ADDRESS_ADVICE,
        picture=plot(lambda f: _draw(f, found, shown), alt, height=0.9 + 0.21 * len(shown)),
    )


def _draw(figure: "Figure", found: Comparison, shown: list[Result]) -> None:
    metric, axes = found.metric, figure.subplots()
    measure, scale = score_axis(metric)
    for place, result in enumerate(shown):
        score, plain = result.scores[metric], result.protection == "none"
        colour = INK if plain else AFTER
        axes.plot([scale * score.low, scale * score.high], [place, place], c=colour)
        axes.plot(scale * score.value, place, "D" if plain else "o", c=colour, ms=5)
        if plain:
            last = max(at for at, other in enumerate(shown) if other.model == result.model)
            axes.plot([scale * score.value] * 2, [place, last + 0.4], "--", c=BEFORE, zorder=1)
    axes.axvline(scale * found.baseline[metric].value, c=INK, ls=":", lw=1)
    axes.set_yticks(range(len(shown)), [name_of(result) for result in shown])
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.grid(axis="y", alpha=0.15)
    axes.set_xlabel(f"{measure}. Dashed: unprotected. Dotted: baseline.")
