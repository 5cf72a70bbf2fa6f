"""Telling whole numbers that label rows or people from whole numbers that measure something."""

import polars as pl


def count_rows(values: pl.Series) -> bool:
    """All different and nearly consecutive, in any order; or rising steadily with gaps."""
    rows = len(values)
    low, high = _ends(values)
    span = high - low + 1
    if rows < 5 or span > 10 * rows or span < rows or values.n_unique() < rows:
        return False
    if rows < 20:
        return span == rows and (low in (0, 1) or low > 2100)
    return span <= 1.5 * rows or values.is_sorted()


def look_assigned(values: pl.Series) -> bool:
    """Whether the values were handed out as ids, each of which may fill several rows.

    Measurements crowd round a centre, vary in length and favour round figures. Ids do not.
    """
    low, high = _ends(values)
    if low < 0 or high < 50:
        return False
    distinct = values.unique().sort()
    count, span, digits = len(distinct), high - low + 1, len(str(high))
    if count < 10 or (distinct % 10 == 0).sum() > 0.4 * count:
        return False
    full_length = (distinct >= 10 ** (digits - 1)).sum() / count
    if digits >= 9 and full_length > 0.85:
        return True
    # The middle half of evenly spread values covers half their range; of a bell curve, a fifth.
    lower, upper = (values.quantile(share) or 0 for share in (0.25, 0.75))
    if upper - lower < 0.35 * span or len(values) > 50 * count:
        return False
    if low % 1000 in (0, 1) and count >= max(0.9 * span, 102):  # counted from the start
        return True
    if digits >= 6:
        return full_length == 1 or (digits >= 7 and full_length > 0.85)
    # Drawn independently, n values from a span repeat about n^2 / (2 span) times.
    repeats_by_chance = len(values) ** 2 / (2 * span)
    repeated_on_purpose = len(values) - count > 5 * repeats_by_chance + 10
    return digits >= 4 and full_length == 1 and repeated_on_purpose


def _ends(values: pl.Series) -> tuple[int, int]:
    low, high = values.to_frame("value").select(low=pl.min("value"), high=pl.max("value")).row(0)
    return low, high
