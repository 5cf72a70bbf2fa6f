"""Times of day and lengths of time."""

import polars as pl

# Not 1:40, which may be a titre or a ratio.
_CLOCK = (
    r"^(?<minus>-)?(?:(?<days>[0-9]{1,5}) days?,? )?"
    r"(?<hours>[0-9]{1,6}):(?<minutes>[0-5][0-9])"
    r"(?::(?<seconds>[0-5][0-9])(?:[.,](?<fraction>[0-9]{1,9}))?)? ?(?<half>[ap]m)?$"
)
_NOT_CLOCK = r"^([0-9]|[3-9][0-9]|2[4-9]|[0-9]{3,}):[0-9]{2}$|^-[0-9]+ day"
# ISO 8601, as `write_table` writes a duration. In a CSV file, a minus sign follows an apostrophe.
_ISO = (
    r"^'?(?<minus>-)?p(?:(?<days>[0-9]{1,5})d)?(?:t(?:(?<hours>[0-9]{1,6})h)?"
    r"(?:(?<minutes>[0-9]{1,7})m)?(?:(?<seconds>[0-9]{1,9})(?:\.(?<fraction>[0-9]{1,9}))?s)?)?$"
)
_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
_LONGEST = 9 * 10**9  # seconds; 64 bits hold this many nanoseconds


def look_like_times(texts: pl.Series) -> pl.Series:
    """Which plain texts are a time on a clock or a length of time."""
    is_clock = texts.str.contains(_CLOCK) & ~texts.str.contains(_NOT_CLOCK)
    return is_clock | (texts.str.contains(_ISO) & texts.str.contains("[0-9]"))


def parse(texts: pl.Series) -> pl.Series | None:
    """Times of day if all can be, and otherwise durations. None if they are not all one form."""
    is_clock = texts.str.contains(":", literal=True).all()
    form = _CLOCK if is_clock else _ISO
    if not (look_like_times(texts) & texts.str.contains(form)).all():
        return None
    parts = texts.str.extract_groups(form).struct.unnest()
    counts = parts.select(pl.col(*_SECONDS).cast(pl.Int64).fill_null(0))
    if is_clock:
        counts = counts.with_columns(on_24_hour_clock(counts["hours"], parts["half"]))
    seconds = pl.sum_horizontal(pl.col(unit) * size for unit, size in _SECONDS.items())
    whole = counts.select(seconds).to_series()
    if (whole > _LONGEST).any():
        return None
    lengths = whole * 10**9 + nanoseconds(parts["fraction"])
    lengths = lengths.zip_with(parts["minus"].is_null(), -lengths)
    if is_clock and parts["days"].is_null().all() and lengths.is_between(0, 86_400e9, "left").all():
        return lengths.cast(pl.Time)
    durations = lengths.cast(pl.Duration("ns"))
    return durations if (lengths % 1000 != 0).any() else durations.cast(pl.Duration("us"))


def on_24_hour_clock(hours: pl.Series, half: pl.Series) -> pl.Series:
    """`half` is am, pm or a blank."""
    return hours.zip_with(half.is_null(), hours % 12 + 12 * (half == "pm").cast(pl.Int64))


def nanoseconds(fraction: pl.Series) -> pl.Series:
    """From the digits after a second's decimal mark, if there are any."""
    return fraction.str.pad_end(9, "0").cast(pl.Int64).fill_null(0)
