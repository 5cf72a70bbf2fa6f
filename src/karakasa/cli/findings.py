"""The miners' options and printed results, the same whoever answered the questions."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from karakasa.cli.parsing import Decorator, together
from karakasa.cli.terminal import finish, show, show_table, tell

if TYPE_CHECKING:
    from karakasa.mining.crosstab import CrossTable, Independence
    from karakasa.mining.estimate import Estimate
    from karakasa.mining.moments import Statistics
    from karakasa.mining.rules import RuleSet
    from karakasa.mining.tree import Tree

RULES_SHOWN = 25
_WITHHELD = "withheld"


def rule_limits(max_size: int = 4) -> Decorator:
    return together(
        click.option("--support", default=0.05, help="The least share of rows with an itemset."),
        click.option(
            "--confidence", default=0.6, help="The least share of a rule's rows that bear it out."
        ),
        click.option("--max-size", default=max_size, help="The most items in an itemset."),
    )


def tree_limits(max_depth: int | None = None) -> Decorator:
    return together(
        click.option(
            "--max-depth", type=int, default=max_depth, help="The most tests on the way to a leaf."
        ),
        click.option(
            "--min-rows",
            type=int,
            help="Split a node from this many rows up.  [default: 2% of all]",
        ),
        click.option(
            "--min-leaf", type=int, help="A smaller leaf takes its parent's label.  [default: 5]"
        ),
    )


def figure(value: float) -> str:
    """Four significant digits, or all those before the point."""
    return f"{value:,.0f}" if 9999.5 <= abs(value) < 1e15 else f"{value:.4g}"


def interval(estimate: "Estimate | None") -> str:
    """A figure, with its interval in brackets."""
    if estimate is None:
        return "-"
    if estimate.low == estimate.high:
        return figure(estimate.value)
    return f"{figure(estimate.value)} ({figure(estimate.low)} to {figure(estimate.high)})"


def finish_tree(tree: "Tree", as_json: bool, *files: Path | None, **extra: object) -> None:
    """`files` were written, the model first. `extra` joins the JSON, such as the budget left."""
    finish(
        as_json,
        lambda: {"tree": tree.model_dump(mode="json"), "rules": tree.rules(), **extra},
        lambda: show(*tree.rules().split("\n")),
        notes=tree.notes,
        files=files,
        next_step=how_to_predict(files[0]),
    )


def how_to_predict(model: Path | None) -> str:
    return f"Apply it with: karakasa predict {shlex.quote(str(model))} DATA -o OUT"


def finish_cross_table(table: "CrossTable", as_json: bool, **extra: object) -> None:
    finish(
        as_json,
        lambda: table.to_json() | extra,
        lambda: _show_cross_table(table),
        notes=table.notes,
    )


def _show_cross_table(table: "CrossTable") -> None:
    if table.cells:
        _show_cells(table)
    if table.test:
        show("", _verdict(table.test))
    if ratios := table.ratios:
        first, second = table.columns
        show(
            f"{second} = {ratios.outcome}, for {first} = {ratios.exposed} against "
            f"{ratios.reference}, with 95% intervals:",
            f"  odds ratio {interval(ratios.odds_ratio)}",
            f"  risk ratio {interval(ratios.risk_ratio)}",
        )


def _show_cells(table: "CrossTable") -> None:
    """A grid when the last column has few values, and otherwise a line for each cell."""
    *down, across = table.columns
    heads = list(dict.fromkeys(cell[across] for cell in table.cells))
    if not down or len(heads) > 8:
        rows = ([*(_value(c[name]) for name in table.columns), _count(c)] for c in table.cells)
        show_table([*table.columns, "count"], rows)
        return
    grid: dict[tuple[str, ...], list[str]] = {}
    for cell in table.cells:
        grid.setdefault(tuple(_value(cell[name]) for name in down), []).append(_count(cell))
    header = [*down, *(f"{across} = {_value(head)}" for head in heads)]
    show_table(header, ([*values, *counts] for values, counts in grid.items()))


def _value(value: object) -> str:
    return "(blank)" if value is None else str(value)


def _count(cell: Mapping[str, Any]) -> str:
    if cell["count"] is None:
        return _WITHHELD
    if "count_low" in cell:
        return f"{cell['count']:,} ({cell['count_low']:,} to {cell['count_high']:,})"
    return f"{cell['count']:,}"


def _verdict(test: "Independence") -> str:
    text = "The columns are associated" if test.significant else "No association is shown"
    text += " at the 5% level"
    if test.chi_square is not None and test.p_value is not None:
        p_value = "< 1e-300" if test.p_value < 1e-300 else f"= {test.p_value:.3g}"
        text += f": chi-square {figure(test.chi_square)}, df {test.degrees_of_freedom}, p {p_value}"
    if test.fisher_p_value is not None:
        return f"{text}. Counts are small, so Fisher's exact p = {test.fisher_p_value:.3g} decides."
    return text + (". Some cells expect under 5 rows, so p is rough." if test.sparse else ".")


def finish_statistics(found: "Statistics", as_json: bool, **extra: object) -> None:
    finish(
        as_json, lambda: found.to_json() | extra, lambda: _show_statistics(found), notes=found.notes
    )


def _show_statistics(statistics: "Statistics") -> None:
    rows = (
        [
            name,
            _WITHHELD if column.count is None else f"{column.count:,}",
            interval(column.mean),
            interval(column.variance),
            figure(column.variance.value**0.5) if column.variance else "-",
        ]
        for name, column in statistics.columns.items()
    )
    show_table(["column", "count", "mean (95%)", "variance (95%)", "deviation"], rows)
    if statistics.correlations:
        show("")
        pairs = sorted(
            statistics.correlations.items(), key=lambda p: -abs(p[1].value if p[1] else 0)
        )
        rows = ([*pair, interval(correlation)] for pair, correlation in pairs[:RULES_SHOWN])
        show_table(["column", "with", "correlation (95%)"], rows)
        if len(pairs) > RULES_SHOWN:
            tell(f"These are the strongest {RULES_SHOWN} of {len(pairs):,}; --json gives all.")


def finish_rules(found: "RuleSet", as_json: bool, *files: Path | None, **extra: object) -> None:
    notes = list(found.notes)
    if found.capped:
        notes.append(f"Itemsets stop at {len(found.levels)} items; --max-size allows larger ones.")
    finish(
        as_json,
        lambda: found.to_json() | extra,
        lambda: _show_rules(found),
        notes=notes,
        files=files,
    )


def _show_rules(found: "RuleSet") -> None:
    from karakasa.mining.estimate import Estimate

    measures = [name for name in ("support", "confidence", "lift") if name in found.rules.columns]
    rows = [
        [" and ".join(rule["antecedent"]), rule["consequent"]]
        + [
            _WITHHELD
            if rule[name] is None
            else interval(
                Estimate(*(rule.get(name + end, rule[name]) for end in ("", "_low", "_high")))
            )
            for name in measures
        ]
        for rule in found.strongest(RULES_SHOWN)
    ]
    summary = f"{len(found.itemsets):,} frequent itemsets and {len(found.rules):,} rules."
    if not rows:
        show(f"{summary} A lower --support or --confidence may find some.")
        return
    show_table(["if", "then", *measures], rows)
    if len(found.rules) > len(rows):
        summary += (
            f" Shown: the first {len(rows)} that improve on a shorter rule. --json gives all."
        )
    tell(summary)
