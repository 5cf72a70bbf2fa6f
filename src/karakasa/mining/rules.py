"""Frequent itemsets and association rules, as a result to read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice
from typing import Any

import numpy as np
import polars as pl

from karakasa.mining.estimate import Z
from karakasa.tables.encoding import Floats, Integers

_IMPROVEMENT = 0.03


@dataclass(frozen=True)
class Supports:
    """The share of rows that hold each frequent itemset, and the variance of any noise in it.

    NaN is a withheld share, and becomes null in every measure that needs it.
    """

    shares: Floats
    variances: Floats


@dataclass(frozen=True, repr=False)
class RuleSet:
    """Read `itemsets` and `rules`. Where counts were kept secret, they have no measures.

    `levels` holds the frequent itemsets of each size. Each row of `positions` is a rule: its whole,
    its antecedent and its consequent, as positions among them. `capped` says that larger frequent
    itemsets may exist. `safe_support` finds the least that is sure to take in enough people.
    """

    names: Sequence[str]
    levels: Sequence[Integers]
    positions: Integers
    supports: Supports | None
    capped: bool
    notes: tuple[str, ...] = ()
    safe_support: Callable[[], float] | None = None

    def __repr__(self) -> str:
        return f"<RuleSet: {sum(map(len, self.levels))} itemsets, {len(self.positions)} rules>"

    @cached_property
    def itemsets(self) -> pl.DataFrame:
        """`items` and `support`, with `support_low` and `support_high` if it is noisy."""
        names = pl.Series("items", self.names, pl.String)
        lists = [
            names.gather(level.ravel()).reshape(level.shape).arr.to_list()
            for level in self.levels
            if len(level)
        ]
        columns = {"items": pl.concat([pl.Series("items", [], pl.List(pl.String)), *lists])}
        if self.supports is None:
            return pl.DataFrame(columns)
        measures = self._measure("support", self.supports.shares, self.supports.variances, 1)
        return pl.DataFrame({**columns, **measures})

    @cached_property
    def rules(self) -> pl.DataFrame:
        """`antecedent`, `consequent`, `support`, `confidence` and `lift`, the highest lift first.

        A noisy measure has `_low` and `_high` too. Those of a ratio treat its parts' errors as
        independent.
        """
        whole, antecedent, consequent = self.positions.T
        items = self.itemsets["items"]
        columns: dict[str, Any] = {
            "antecedent": items.gather(antecedent),
            "consequent": items.gather(consequent).list.first(),
        }
        if self.supports is None:
            return pl.DataFrame(columns)
        share = self.supports.shares
        relative = self.supports.variances / share**2
        value, spread = share[whole], relative[whole]
        columns |= self._measure("support", value, spread * value**2, 1)
        value, spread = value / share[antecedent], spread + relative[antecedent]
        columns |= self._measure("confidence", value, spread * value**2, 1)
        value, spread = value / share[consequent], spread + relative[consequent]
        columns |= self._measure("lift", value, spread * value**2, np.inf)
        # Ranking noisy rules by their lift would put the luckiest first.
        strength = pl.col("lift_low" if "lift_low" in columns else "lift").round(9)
        return pl.DataFrame(columns).sort(
            strength, "support", descending=True, nulls_last=True, maintain_order=True
        )

    @property
    def shareable_rules(self) -> pl.DataFrame:
        """The `rules`, less those that could describe only a few people."""
        if self.safe_support is None:
            return self.rules
        return self.rules.filter(pl.col("support") >= self.safe_support())

    def strongest(self, count: int) -> list[dict[str, Any]]:
        """The first `rules`, less those that do no better than they would with an item fewer."""
        columns = ["antecedent", "consequent", "confidence"]
        if columns[-1] not in self.rules.columns:
            return self.rules.head(count).to_dicts()
        known = {(tuple(a), c): sure for a, c, sure in self.rules[columns].drop_nulls().iter_rows()}

        def improves(rule: dict[str, Any]) -> bool:
            given, sure = rule["antecedent"], rule.get("confidence_low", rule["confidence"])
            shorter = ((fewer, rule["consequent"]) for fewer in combinations(given, len(given) - 1))
            return sure is None or all(known.get(s, -1) + _IMPROVEMENT < sure for s in shorter)

        return list(islice(filter(improves, self.rules.iter_rows(named=True)), count))

    def _measure(self, name: str, value: Floats, variance: Floats, most: float) -> dict[str, Any]:
        columns = {name: value}
        if self.supports is not None and self.supports.variances.any():
            margin = Z * np.sqrt(variance)
            columns |= {f"{name}_low": value - margin, f"{name}_high": value + margin}
        return {key: pl.Series(x.clip(0, most), nan_to_null=True) for key, x in columns.items()}

    def to_json(self) -> dict[str, Any]:
        return {
            "itemsets": self.itemsets.to_dicts(),
            "rules": self.rules.to_dicts(),
            "capped": self.capped,
        }
