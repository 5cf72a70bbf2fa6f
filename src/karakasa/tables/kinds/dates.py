"""Dates and times as people write them, Japanese eras included."""

from datetime import date
from typing import Literal

import polars as pl

from karakasa.tables.kinds import times

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
# The western year before each era's first.
_ERAS = {
    **{"明治": 1867, "大正": 1911, "昭和": 1925, "平成": 1988, "令和": 2018},
    **{"明": 1867, "大": 1911, "昭": 1925, "平": 1988, "令": 2018},
    **{"m": 1867, "t": 1911, "s": 1925, "h": 1988, "r": 2018},
}
_DATE_LIKE = "[0-9元][^0-9]+[0-9]+[^0-9]+[0-9]|[0-9].*[a-z]{3}.*[0-9]|[a-z]{3}.*[0-9][^0-9]+[0-9]"
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? | ?\([月火水木金土日]\)"
_DATE = (
    rf"^(?<era>{'|'.join(_ERAS)})?\.? ?(?<first>[0-9]{{1,4}})(?<mark>[-/.年]) ?"
    r"(?<second>[0-9]{1,2})[-/.月] ?(?<third>[0-9]{1,4})日?"
    r"(?:(?:t|,? +|:)(?<hour>[0-9]{1,2})[:時](?<minute>[0-9]{1,2})分?"
    r"(?::?(?<seconds>[0-9]{1,2})(?:[.,](?<fraction>[0-9]{1,9}))?秒?)?"
    r" ?(?<half>[ap]m)? ?(?<zone>z|utc|gmt|jst|[+-][0-9]{2}(?::?[0-9]{2})?)?)?$"
)
_ORDERS = {
    "dmy": ("third", "second", "first"),
    "mdy": ("third", "first", "second"),
    "ymd": ("first", "second", "third"),
}
SERIAL = "^[1-9][0-9]{2,4}([.,][0-9]+)?$"  # a spreadsheet's day number, and the fraction of a day
SERIAL_OF_1970, _SERIAL_OF_2100 = 25_569, 73_051
# 1980 in a spreadsheet. As a day count from 1960 (SAS, Stata) or 1970, it would be in the future.
_LEAST_SURE_SERIAL = 29_221
_NAMED_ZONES = {"z": "+0000", "utc": "+0000", "gmt": "+0000", "jst": "+0900"}


def look_like_dates(texts: pl.Series) -> pl.Series:
    """Which plain texts have the shape of a date."""
    may_be = texts.str.contains(_DATE_LIKE)  # which spares most columns the patterns below
    return _parts(texts)["first"].is_not_null() if may_be.any() else may_be


def parse(texts: pl.Series) -> dict[str, pl.Series]:
    """The values under each order of day, month and year. Null where a text is no such date."""
    parts = _parts(texts)
    by_order = {order: parts.select(_day(order)).to_series() for order in _ORDERS}
    if parts["hour"].is_null().all():
        return by_order
    return {order: _with_time(days, parts) for order, days in by_order.items()}


def have_short_years(texts: pl.Series) -> bool:
    """Whether the century of some date had to be assumed."""
    return not texts.str.contains(rf"[0-9]{{4}}|^({'|'.join(_ERAS)})\.? ?[0-9元]").all()


def from_digits(texts: pl.Series) -> pl.Series:
    """`19800401`, and a spreadsheet's day number `29312`, as `1980-04-01`."""
    if texts.str.contains(SERIAL).all():
        days = texts.str.replace(",", ".", literal=True).cast(pl.Float64)
        if (days > _LEAST_SURE_SERIAL).any() and (days < _SERIAL_OF_2100).all():
            seconds = ((days - SERIAL_OF_1970) * 86_400).round().cast(pl.Int64)
            return (seconds * 1000).cast(pl.Datetime("ms")).dt.to_string("%F %T")
    return texts.str.replace(r"^((?:18|19|20)[0-9]{2})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}")


def as_days_if_midnight(values: pl.Series) -> pl.Series:
    """Dates, if the values are times without a zone that all fall at midnight."""
    if not isinstance(values.dtype, pl.Datetime) or values.dtype.time_zone:
        return values
    return values.dt.date() if (values.dt.truncate("1d") == values).all() else values


def _parts(texts: pl.Series) -> pl.DataFrame:
    """The fields of each date. One with a month's name is `spelled`, and put day first."""
    texts = texts.str.replace(_WEEKDAY, "").str.replace("元年", "1年", literal=True)
    spelled = texts.str.contains(_MONTH)
    if spelled.any():
        day, month = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?", rf"(?<month>{_MONTH})\.?"
        for form in (f"^{day}[ ./-]*{month},?[ /-]?", f"^{month}[ /-]{day},?[ /-]"):
            texts = texts.str.replace(form, "${day}/${month}/")
        texts = texts.str.replace(f"(?<short>{'|'.join(_MONTHS)})[a-z]*", "${short}")
        texts = texts.str.replace_many(_MONTHS, [f"{number:02}" for number in range(1, 13)])
    parts = texts.str.extract_groups(_DATE).struct.unnest().with_columns(spelled=spelled)
    first, second, third = (pl.col(name).str.len_bytes() for name in _ORDERS["ymd"])
    year_first = pl.col("era").is_not_null() | (first == 4) | (pl.col("mark") == "年")
    # Without a full year, 1.2.10 is more likely a version or a section than a date.
    short_year = (third == 2) & ((pl.col("mark") == "/") | ((first == 2) & (second == 2)))
    is_date = (first != 3) & pl.when(year_first).then(third <= 2).otherwise(
        (third == 4) | short_year
    )
    return parts.with_columns(year_first=year_first, first=pl.when(is_date).then("first"))


def _day(order: str) -> pl.Expr:
    year, month, day = (
        pl.when("year_first").then(ymd).when("spelled").then(dmy).otherwise(given)
        for ymd, dmy, given in zip(_ORDERS["ymd"], _ORDERS["dmy"], _ORDERS[order], strict=True)
    )
    number, latest = year.cast(pl.Int32), date.today().year + 1
    full_year = (
        pl.when(pl.col("era").is_not_null())
        .then(number + pl.col("era").replace_strict(_ERAS, default=None))
        .when(year.str.len_bytes() == 4)
        .then(number)
        .when(year.str.len_bytes() == 2)
        .then(latest - (latest - number) % 100)
    )
    text = pl.concat_str(full_year.cast(pl.String).str.zfill(4), month, day, separator="-")
    return pl.when((full_year > 0) & (day.str.len_bytes() <= 2)).then(
        text.str.to_date("%Y-%m-%d", strict=False)
    )


def _with_time(days: pl.Series, parts: pl.DataFrame) -> pl.Series:
    clock = parts.select(pl.col("hour", "minute", "seconds").cast(pl.Int64).fill_null(0))
    hour, minute, seconds = clock
    hour = times.on_24_hour_clock(hour, parts["half"])
    nanoseconds = ((hour * 60 + minute) * 60 + seconds) * 10**9 + times.nanoseconds(
        parts["fraction"]
    )
    unit: Literal["ns", "us"] = "ns" if (nanoseconds % 1000 > 0).any() else "us"
    since_midnight = nanoseconds.cast(pl.Duration("ns")).cast(pl.Duration(unit))
    local = days.cast(pl.Datetime(unit), strict=False) + since_midnight
    local = local.set((hour > 24) | (minute >= 60) | (seconds > 60), None)
    if parts["zone"].is_null().all():
        return as_days_if_midnight(local)
    return _in_zone(local, parts["zone"])


def _in_zone(local: pl.Series, zones: pl.Series) -> pl.Series:
    """In the one whole-hour offset that all share, or else in UTC."""
    digits = zones.replace(_NAMED_ZONES).str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64)
    minutes = digits.sign() * (digits.abs() // 100 * 60 + digits.abs() % 100)
    moments = (
        pl.select(local - pl.duration(minutes=pl.lit(minutes)))
        .to_series()
        .dt.replace_time_zone("UTC")
    )
    hours, rest = divmod(minutes.drop_nulls()[0], 60)
    if minutes.n_unique() > 1 or rest or not hours or not -12 <= hours <= 14:
        return moments
    return moments.dt.convert_time_zone(f"Etc/GMT{-hours:+}")  # these names have the sign reversed
