"""The true distribution of one noisy column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from karakasa.errors import InputError
from karakasa.mining.estimate import Estimate, with_noise
from karakasa.noise.channels import Channel, noisy_channel
from karakasa.noise.noisy_table import NoisyTable, open_noisy
from karakasa.noise.reconstruction import bin_correction, reconstruct
from karakasa.tables.encoding import encode_column
from karakasa.tables.read import TableLike
from karakasa.tables.schema import Value
from karakasa.tables.table import find_column


@dataclass(frozen=True)
class Distribution:
    """For each bin or value (None is blank): its estimated share, and its share of the reports."""

    column: str
    rows: int
    is_numeric: bool
    shares: dict[Value | None, Estimate]
    reported: dict[Value | None, float]
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        shares = [
            {"value": value, "share": share.value, "low": share.low, "high": share.high}
            | {"reported": self.reported[value]}
            for value, share in self.shares.items()
        ]
        return {"column": self.column, "rows": self.rows, "shares": shares}


def estimate(data: NoisyTable | TableLike, column: str) -> Distribution:
    """Reconstruct a column of a noisy table, or of the path of one, with 95% intervals."""
    noisy = open_noisy(data)
    name = find_column(column, [*noisy.manifest.columns, *noisy.manifest.kept])
    if name in noisy.manifest.kept:
        raise InputError(f"Column {name!r} was kept free of noise.", "Count it with `mine table`.")
    cells = noisy.frame[noisy.noisy.find(name)]
    channel = noisy_channel(cells, noisy.manifest.columns[name])
    declared = channel.declared
    values = [*declared.labels, None][: declared.size + declared.blank]
    reported: NDArray[Any] = channel.counts
    if channel.is_smooth:
        reported = np.bincount(encode_column(cells, declared), minlength=len(values))
    return Distribution(
        name,
        noisy.manifest.rows,
        channel.is_smooth,
        dict(zip(values, shares_of(channel), strict=False)),
        dict(zip(values, (reported / max(reported.sum(), 1)).tolist(), strict=False)),
        noisy.manifest.warnings,
    )


def shares_of(channel: Channel) -> list[Estimate]:
    """Iterated Bayes gives the shares. It has no error formula, so the linear correction gives
    the intervals, which are stretched where they do not reach the share."""
    linear = bin_correction(channel)
    shares = np.bincount(channel.bins, reconstruct(channel)).tolist()
    intervals = map(with_noise, linear.mean, linear.variance)
    return [
        Estimate(share, min(share, about.low), max(share, about.high)).within(0, 1)
        for share, about in zip(shares, intervals, strict=False)
    ]
