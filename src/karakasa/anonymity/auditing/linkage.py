"""What someone learns who knows people's true quasi-identifiers and takes the nearest class."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from karakasa.anonymity.auditing.classes import Classes, Codes, Floats, number_rows
from karakasa.anonymity.auditing.coverage import Members
from karakasa.anonymity.auditing.nearest import nearest_classes
from karakasa.anonymity.auditing.spread import Spread
from karakasa.anonymity.subjects import band_edges, subjects_of
from karakasa.mining.features import as_text
from karakasa.tables.kinds.strays import measured
from karakasa.tables.table import Kind, kind_of

# Targets x classes x columns. A larger job attacks a sample, so time is linear in the classes.
COMPARISONS = 500_000_000
FEWEST_TARGETS = 2_000


@dataclass(frozen=True)
class Inference:
    """Shares of targets whose sensitive value, or its band, the attacker gets right.

    `guessed` takes the nearest class's commonest value, and `baseline` the whole table's.
    `certain` counts right guesses from classes that hold no other value.
    """

    guessed: float
    baseline: float
    certain: float


@dataclass(frozen=True)
class Linkage:
    """Shares of `targets` led to their own class, and to their own rows by a guess within it.

    They are `exact` when it is known where each row went, and otherwise upper bounds. If the
    targets are a sample, `margin` is the most sampling error in any share, at 95% confidence.
    `unread` columns hold labels that could not be matched to values, which weakens the attack.
    """

    targets: int
    margin: float
    right_class: float
    right_person: float
    exact: bool
    inferred: Mapping[str, Inference]
    unread: tuple[str, ...]


def link(
    released: pl.DataFrame,
    classes: Classes,
    original: pl.DataFrame,
    quasi: Sequence[str],
    sensitive: Sequence[str],
    *,
    members: Mapping[str, Members],
    source_rows: Codes | None = None,
) -> Linkage:
    """Attack `released`. Its row i came from row `source_rows[i]` of `original`, if that is known.

    Nothing here depends on the order of either table's rows.
    """
    shown, class_of_shown = _one_row_each(released, classes, quasi)
    # Exact figures need only a sample, but upper bounds tighten with every target.
    affordable = COMPARISONS // (shown.height * shown.width) if source_rows is None else 0
    wanted = max(affordable, FEWEST_TARGETS)
    targets = _even_sample(pl.DataFrame([original[name] for name in (*quasi, *sensitive)]), wanted)
    matches = nearest_classes(shown, original, targets, members)
    found = class_of_shown[matches.nearest]

    secrets = {
        name: _shared_bands(measured(released[name]), measured(original[name]))
        for name in sensitive
    }
    if source_rows is None:
        pairs = [(listed, true[targets]) for listed, true in secrets.values()]
        right = _most_that_fit([(classes.of_row, found), *pairs])
    else:
        own = np.full(original.height, -1)
        own[source_rows] = classes.of_row
        right = (own[targets] == found).astype(np.float64)
    return Linkage(
        targets=len(targets),
        margin=_margin(len(targets), original.height),
        right_class=float(right.mean()),
        right_person=float((right / classes.people[found]).mean()),
        exact=source_rows is not None,
        inferred={
            name: _infer(classes, listed, found, true[targets])
            for name, (listed, true) in secrets.items()
        },
        unread=matches.unread,
    )


def _one_row_each(
    released: pl.DataFrame, classes: Classes, quasi: Sequence[str]
) -> tuple[pl.DataFrame, Codes]:
    """Each class's quasi-identifiers, the smallest class first, and the number of that class."""
    a_row = np.empty(len(classes.rows), np.int64)
    a_row[classes.of_row] = np.arange(released.height)
    shown = pl.DataFrame([released[name].gather(a_row) for name in quasi])
    order = np.lexsort((shown.hash_rows().to_numpy(), classes.people))
    return shown[order], order


def _even_sample(rows: pl.DataFrame, wanted: int) -> Codes:
    shuffled = np.argsort(rows.hash_rows().to_numpy())
    return shuffled[np.linspace(0, rows.height - 1, min(wanted, rows.height)).astype(np.int64)]


def _margin(sample: int, rows: int) -> float:
    """Half the 95% interval of a share of one half, the widest, when drawn without replacement."""
    return 1.96 * math.sqrt(0.25 / sample * (rows - sample) / max(rows - 1, 1))


def _shared_bands(released: pl.Series, original: pl.Series) -> tuple[Codes, Codes]:
    """A sensitive column of both tables in one coding. A number is known when its band is."""
    if kind_of(released.dtype) is kind_of(original.dtype) is not Kind.CATEGORY:
        parts = [column.to_frame("value") for column in (released, original)]
    else:
        parts = [as_text(column).to_frame("value") for column in (released, original)]
    both = pl.concat(parts, how="vertical_relaxed")
    edges = band_edges(both["value"][: len(released)], 2)
    bands = subjects_of(both, None, {"value": edges}).secrets[0].bands.astype(np.int64)
    return bands[: len(released)], bands[len(released) :]


def _most_that_fit(keys: Sequence[tuple[Codes, Codes]]) -> Floats:
    """Each target's share of the most matches that can be right. Keys are (rows', targets').

    A right match needs a row of its own in the class, with the target's sensitive values.
    """
    rows = len(keys[0][0])
    both = pl.DataFrame({str(place): np.concatenate(key) for place, key in enumerate(keys)})
    slots = number_rows(both, both.columns)
    room = np.bincount(slots[:rows], minlength=slots.max() + 1)
    claims = slots[rows:]
    return np.minimum(1, room[claims] / np.bincount(claims)[claims])


def _infer(classes: Classes, listed: Codes, found: Codes, truth: Codes) -> Inference:
    spread = Spread.of(classes, listed)
    # Where several values are equally common, the guess is one of them at random.
    tops = np.isclose(spread.share, spread.commonest()[spread.owner])
    chance = tops / np.bincount(spread.owner, tops)[spread.owner]

    width = int(max(listed.max(), truth.max())) + 1
    cells, sought = spread.owner * width + spread.value, found * width + truth
    cell = np.minimum(np.searchsorted(cells, sought), len(cells) - 1)
    held = cells[cell] == sought
    return Inference(
        guessed=float((held * chance[cell]).mean()),
        baseline=float((truth == np.bincount(listed, classes.table_weights()).argmax()).mean()),
        certain=float((held & np.isclose(spread.share[cell], 1)).mean()),
    )
