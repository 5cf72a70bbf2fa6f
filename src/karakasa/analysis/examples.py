"""From a table and its manifest to the cases that a linear model is fitted on."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.analysis.design import FEWEST_HOLDERS, Person, Term, term_for
from karakasa.analysis.sources import Source, fingerprints
from karakasa.errors import InputError
from karakasa.mining.cases import FOLDS, Cases
from karakasa.mining.features import Feature, mean_and_spread, numbers_or_days, side_by_side
from karakasa.mining.model import Label, as_labels
from karakasa.tables.identifiers import recognise_all
from karakasa.tables.people import find_person, holders, person_codes

MOST_LABELS = 100
MOST_COORDINATES = 5_000


@dataclass(frozen=True)
class Examples:
    """A numeric target has no `labels`, and `cases` holds (value - `level`) / `step`."""

    cases: Cases
    features: tuple[Feature, ...]
    labels: tuple[Label, ...] | None
    level: float
    step: float
    notes: tuple[str, ...]


def prepare(source: Source, target: str, person: str | None, *, numeric: bool) -> Examples:
    """Leave out the rows and columns that a model must not use, and merge equal rows."""
    release, frame = source.release, source.table.frame
    quasi = release.quasi if release else ()
    findings = recognise_all(column for column in frame if column.name not in (target, *quasi))
    key: tuple[str, ...]
    if person is None and release is not None:
        key = (release.pseudonym,) if release.pseudonym else ()
    else:
        key = (person,) if person else find_person(frame, findings)
    frame, whose, labels, notes = _usable_rows(frame, target, person_codes(frame, key), numeric)
    found = {
        column.name: term_for(column, release, findings.get(column.name), whose)
        for column in frame
        if column.name not in (target, *key)
    }
    terms = [term for term in found.values() if isinstance(term, Term)]
    unused = [f"{name} (the person)" for name in key]
    unused += [f"{name} ({why})" for name, why in found.items() if isinstance(why, str)]
    if unused:
        notes.append(f"Not used: {', '.join(unused)}.")
    _check_size(terms, notes)

    columns = [term.feature.column for term in terms]
    first, case, unit = _merge(frame, columns, quasi, whose)
    level, step = 0.0, 1.0
    if labels is None:
        values = numbers_or_days(frame[target])
        level, spread = mean_and_spread(values)
        step = spread or 1.0
        values = (values - level) / step
        totals = np.column_stack([np.bincount(case, values), np.bincount(case, values**2)])
    else:
        cells = case * len(labels) + labels.search_sorted(frame[target]).to_numpy()
        totals = np.bincount(cells, minlength=len(first) * len(labels)).reshape(len(first), -1)
    cases = Cases(
        rows=side_by_side(
            [term.place(frame[name][first]) for term, name in zip(terms, columns, strict=True)]
        ),
        totals=totals.astype(np.float64),
        sizes=np.bincount(case).astype(np.float64),
        unit=unit,
        released=release is not None,
        diverse=bool(
            release and release.promise.l > 1 and target in (release.target, *release.sensitive)
        ),
    )
    features = tuple(term.feature for term in terms)
    return Examples(
        cases, features, None if labels is None else as_labels(labels), level, step, tuple(notes)
    )


def _usable_rows(
    frame: pl.DataFrame, target: str, person: Person, numeric: bool
) -> tuple[pl.DataFrame, Person, pl.Series | None, list[str]]:
    """The rows with a target that a model may name, whose they are, the labels, and notes."""
    values, labels, notes = frame[target], None, []
    usable = values.is_not_null()
    if blanks := values.null_count():
        notes.append(f"Left out {blanks:,} rows with a blank {target}.")
    if not numeric:
        held = holders(values, person).drop_nulls()
        labels = held.filter(pl.col("people") >= FEWEST_HOLDERS)["value"].sort()
        if not 2 <= len(labels) <= MOST_LABELS:
            raise InputError(
                f"A classifier needs 2 to {MOST_LABELS} labels that at least {FEWEST_HOLDERS} "
                f"people each hold, and {target!r} has {len(labels):,}.",
                "For a quantity, use --model linear. Otherwise choose another target.",
            )
        if len(labels) < held.height:
            usable = values.is_in(labels.implode()).fill_null(False)
            notes.append(
                f"Left out {usable.not_().sum() - blanks:,} rows whose {target} fewer than "
                f"{FEWEST_HOLDERS} people hold."
            )
    elif usable.sum() < FEWEST_HOLDERS:
        raise InputError(f"Fewer than {FEWEST_HOLDERS} rows have a {target}.", "Give more rows.")
    if not usable.all():
        frame, person = frame.filter(usable), None if person is None else person[usable.to_numpy()]
    return frame, person, labels, notes


def _check_size(terms: list[Term], notes: list[str]) -> None:
    if not terms:
        raise InputError(
            " ".join(["No column is left to predict from.", *notes]),
            "Add columns that vary and identify nobody. For a release, try a smaller k.",
        )
    if (width := sum(term.feature.width for term in terms)) > MOST_COORDINATES:
        raise InputError(
            f"The columns and their categories make {width:,} coordinates, and the limit is "
            f"{MOST_COORDINATES:,}.",
            "Remove some columns.",
        )


def _merge(
    frame: pl.DataFrame, columns: list[str], quasi: tuple[str, ...], person: Person
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """A row for each case, each row's case, and each case's unit."""
    shuffled = np.random.default_rng(0).permutation
    if quasi:
        owner = fingerprints(frame, quasi)
        others = [name for name in columns if name not in quasi]
    else:
        # Equal rows of different people belong in different folds, as they would in new data.
        whose = np.arange(frame.height) if person is None else person
        owner, others = pl.Series(shuffled(whose.max() + 1)[whose] % FOLDS), columns
    keys = pl.DataFrame({"owner": owner, "rest": fingerprints(frame, others) if others else 0})
    first, case = _distinct(keys.hash_rows().to_numpy())
    unit = _distinct(owner.to_numpy()[first])[1]
    if quasi:
        return first, case, shuffled(unit.max() + 1)[unit]
    # Many units to a fold, so that tuning can take a sample of a large table.
    return first, case, unit + FOLDS * shuffled(len(first))


def _distinct(keys: NDArray[np.uint64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first position of each different key, in order, and which of them each key is.

    A release is sorted, so only the start of each run of equal keys needs sorting again.
    """
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    _, first, which = np.unique(keys[starts], return_index=True, return_inverse=True)
    rank = np.argsort(np.argsort(first))
    return starts[np.sort(first)], np.repeat(rank[which], np.diff(starts, append=len(keys)))
