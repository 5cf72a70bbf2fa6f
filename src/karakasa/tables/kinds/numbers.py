"""Numbers as people write them: with either decimal mark, grouped, or with a currency."""

import polars as pl

EXACT_IN_FLOAT = 2**53
INFINITY = r"^[+-]?(inf|infinity|∞)$"

_UNIT = "[$€£¥₹₩%円]"
_EXPONENT = "(e[+-]?[0-9]+)?"
_FORMS = {
    "point": rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}(([, ']|’)[0-9]{{3}})+|[1-9][0-9]?(,[0-9]{{2}})+,"
    rf"[0-9]{{3}})(\.[0-9]*)?|\.[0-9]+){_EXPONENT}$",
    "comma": rf"^[+-]?(([0-9]+|[1-9][0-9]{{0,2}}(([. ']|’)[0-9]{{3}})+)(,[0-9]+)?|,[0-9]+)"
    rf"{_EXPONENT}$",
}
_CODE = r"^(0[0-9]|\+[0-9 ]{8,}$)"  # a leading zero, or a phone number


def bare(texts: pl.Series) -> pl.Series:
    """Plain texts without their unit, if all have the same one, and with `-` for a negative."""
    if not texts.str.contains(r"[^0-9.,e+-]").any():
        return texts
    if texts.str.extract(f"({_UNIT})").drop_nulls().n_unique() == 1:
        texts = texts.str.replace(f"^([(−-]?){_UNIT} ?| ?{_UNIT}$", "${1}")
    return texts.str.replace("^[−▲△]", "-").str.replace(r"^\(([0-9]+[.,][0-9.,]+)\)$", "-${1}")


def look_like_numbers(texts: pl.Series) -> pl.Series:
    """Which plain texts are numbers under one decimal mark or the other."""
    return bare(texts).str.contains("|".join([*_FORMS.values(), INFINITY]))


def are_codes(texts: pl.Series) -> bool:
    """Whether reading these as numbers would lose something that identifies, such as a zero."""
    return texts.str.contains(_CODE).any()


def parse(texts: pl.Series) -> dict[str, pl.Series]:
    """The values under each decimal mark that fits every text, and that loses no whole number."""
    texts = bare(texts)
    by_mark = {
        mark: _exact(_digits(texts, mark))
        for mark, form in _FORMS.items()
        if texts.str.contains(f"{form}|{INFINITY}").all()
    }
    return {mark: values for mark, values in by_mark.items() if values is not None}


def roughly(texts: pl.Series) -> pl.Series:
    """Each plain text as a float or null, judged alone. A point is preferred to a comma."""
    texts = bare(texts)
    point, comma = (
        _digits(texts, mark).cast(pl.Float64, strict=False).set(~texts.str.contains(form), None)
        for mark, form in _FORMS.items()
    )
    return point.fill_null(comma)


def whole_if_possible(values: pl.Series) -> pl.Series:
    """Floats as integers if all are whole, since `12.0` and `12` are the same cell."""
    for part in (values.head(100), values):
        if not ((part == part.floor()) & (part.abs() < EXACT_IN_FLOAT)).all():
            return values
    return values.cast(pl.Int64)


def _digits(texts: pl.Series, mark: str) -> pl.Series:
    if mark == "comma":
        return texts.str.replace_many([".", " ", "'", "’", ",", "∞"], ["", "", "", "", ".", "inf"])
    return texts.str.replace_many([",", " ", "'", "’", "∞"], ["", "", "", "", "inf"])


def _exact(digits: pl.Series) -> pl.Series | None:
    floats = digits.cast(pl.Float64)
    if (floats != floats.floor()).any() or (floats.abs() < EXACT_IN_FLOAT).all():
        return whole_if_possible(floats)
    digits = digits.str.replace(r"\.0*$", "")
    integers = digits.cast(pl.Int64, strict=False)
    if not integers.has_nulls():
        return integers
    is_long = digits.str.contains("^[+-]?[0-9]{16,}$")
    is_kept = (floats.cast(pl.Int64, strict=False) == integers).fill_null(False)
    return None if (is_long & ~is_kept).any() else floats
