"""`bounds`: what can be proved of a classifier that is trained on a release of this table."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from karakasa import progress
from karakasa.analysis.sources import is_quantity
from karakasa.analysis.training import train
from karakasa.anonymity.auditing.risk import check_chance
from karakasa.anonymity.release import Release
from karakasa.errors import InputError
from karakasa.mining.estimate import Estimate
from karakasa.mining.features import Floats, Number, as_dense, as_text, side_by_side
from karakasa.mining.linear import LinearModel
from karakasa.studies import guarantees
from karakasa.studies.folds import FOLDS, Rows, one_row_each, splits_of
from karakasa.studies.guarantees import Domain
from karakasa.studies.trials import Trial, read_request
from karakasa.tables.encoding import encode_column, out_of_range
from karakasa.tables.read import TableLike
from karakasa.tables.schema import Categories, Column, Numbers, Schema, SchemaLike, read_schema
from karakasa.tables.table import Table

DEFAULT_DELTA = 0.05
LEAST_GAMMA = 1e-9


@dataclass(frozen=True)
class Bound:
    """An upper limit on a loss, or None if it is too large to write.

    Answering with a score of 0 already has a loss of 1, so from there on it `says_nothing`.
    """

    value: float | None
    says_nothing: bool

    @classmethod
    def of(cls, value: float) -> "Bound":
        return cls(value if math.isfinite(value) else None, value >= 1)


@dataclass(frozen=True)
class Training:
    """The training rows beside their released forms. Losses are hinge losses.

    `sample_cover` balls of radius `largest_move`, the paper's ε_k, hold all the original rows.
    """

    people: int
    norm: float
    mean_move: float
    largest_move: float
    sample_cover: int
    released_loss: float
    original_loss: float
    certificate: Bound


@dataclass(frozen=True)
class Generalization:
    """Bounds on the expected ramp loss, and so on the error. Only `sound` is a guarantee."""

    gamma: float
    log10_domain_cover: float
    sound: Bound
    theorem_3: Bound


@dataclass(frozen=True)
class Bounds:
    """`held_out` is the error rate on `tested` people. `notes` say why any part is missing."""

    target: str
    k: int
    delta: float
    tested: int
    held_out: Estimate
    training: Training | None = None
    generalization: Generalization | None = None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `--json` prints them."""
        return asdict(self)


def bounds(
    data: TableLike,
    k: int | None = None,
    *,
    model: Literal["svm", "robust-svm"] = "svm",
    schema: SchemaLike | None = None,
    gamma: float | None = None,
    delta: float = DEFAULT_DELTA,
    **options: Any,
) -> Bounds:
    """Hold out a fifth of the people, train on a release of the rest, and bound the error.

    `options` are those of `anonymize`, `target` among them. `schema` declares the domain, and
    `delta` is the chance that a bound may fail. Each bound counts one random row of each person.
    """
    _check_options(model, schema, gamma, delta)
    trial = Trial.of(read_request(data, k, **options))
    if is_quantity(Table(trial.rows), trial.target):
        raise InputError(
            f"The bounds are for labels, and {trial.target!r} is a quantity.",
            "`karakasa sweep` gives an interval for its error.",
        )
    declared = None if schema is None else _declared(trial, read_schema(schema))
    settings = trial.request.settings
    split = splits_of(trial.owners, FOLDS, settings.seed)[0]
    release = trial.release(split, settings.k)
    fitted = train(release, model=model)
    assert isinstance(fitted, LinearModel)

    test = trial.rows[split.test[_independent(trial, split.test)]]
    predicted = as_text(pl.Series(fitted.predict(Table(test)).tolist()))
    errors = int((predicted != as_text(test[trial.target])).sum())
    held_out = guarantees.exact_interval(errors, test.height, delta)
    found = Bounds(trial.target, settings.k, delta, test.height, held_out, notes=trial.notes)
    if obstacle := next(_obstacles(trial, release, len(split.train)), None):
        return replace(found, notes=(*found.notes, f"The other bounds need {obstacle}."))

    sources = split.train[release.review.source_rows]
    chosen = _independent(trial, sources)
    space = _Space(fitted, declared or {})
    with progress.task("Covering the sample"):
        training, ramp = space.examine(trial.rows[sources[chosen]], release.frame[chosen])
    if declared is None:
        missing = "Theorem 3 and the sound bound need the domain. Declare it with --schema."
        return replace(found, training=training, notes=(*found.notes, missing))
    general = _generalization(training, ramp, _domain(declared), gamma, delta)
    return replace(found, training=training, generalization=general)


def _check_options(model: str, schema: object, gamma: float | None, delta: float) -> None:
    check_chance("delta", delta)
    if model not in ("svm", "robust-svm"):
        raise InputError(f"There are no bounds for the model {model!r}.", "Use svm or robust-svm.")
    if gamma is not None and schema is None:
        raise InputError("--gamma applies only to a declared domain.", "Add --schema.")
    if gamma is not None and not LEAST_GAMMA <= gamma < math.inf:
        raise InputError(f"--gamma must be finite and at least {LEAST_GAMMA:g}, not {gamma}.")


def _independent(trial: Trial, rows: Rows) -> Rows:
    """Positions among `rows` of one labelled row for each person."""
    labelled = np.flatnonzero(trial.rows[trial.target].gather(rows).is_not_null())
    if not len(labelled):
        raise InputError(f"Too few rows have a {trial.target}.", "Give more rows.")
    return labelled[one_row_each(trial.owners[rows[labelled]], trial.request.settings.seed)]


def _obstacles(trial: Trial, release: Release, rows: int) -> Iterator[str]:
    if trial.rows[trial.target].drop_nulls().n_unique() != 2:
        yield "a target with two labels"
    if release.manifest.displacement is None:
        yield "rows that were moved, as the methods cluster, mdav and oka move them"
    if release.frame.height < rows:
        yield "a release that leaves out no row"


def _declared(trial: Trial, schema: Schema) -> dict[str, Column]:
    """The declaration of each column that a model could read. All rows must lie within it."""
    table = Table(trial.rows.drop(trial.target))
    schema = schema.select(table.frame.columns)
    declared = dict(zip(table.frame.columns, schema.columns.values(), strict=True))
    if out_of_range(table, schema):
        raise InputError("Some numbers lie outside their declared range.", "Widen the schema.")
    for name, column in declared.items():
        if isinstance(column, Categories):
            # A model can tell apart the values that `other` would put in one cell.
            encode_column(table.frame[name], Categories(values=column.values))
        elif name in trial.request.roles.codes or not table.frame[name].dtype.is_numeric():
            raise InputError(f"{name!r} does not hold quantities.", "Declare its `values`.")
        if table.frame[name].has_nulls() and not column.blank:
            raise InputError(f"{name!r} has blanks.", "Declare it with `blank = true`.")
    return declared


def _domain(declared: dict[str, Column]) -> Domain:
    numbers = [column for column in declared.values() if isinstance(column, Numbers)]
    listed = [c.size + c.blank for c in declared.values() if isinstance(c, Categories)]
    return Domain(len(numbers), sum(column.blank for column in numbers), math.prod(listed))


class _Space:
    """The model's own coordinates, but with each declared range stretched to a length of 2."""

    def __init__(self, model: LinearModel, declared: dict[str, Column]) -> None:
        self.model = model
        stretches = [np.ones(feature.width) for feature in model.features]
        for feature, stretch in zip(model.features, stretches, strict=True):
            column = declared.get(feature.column)
            if isinstance(feature, Number) and isinstance(column, Numbers):
                stretch[0] = 2 * feature.scale / (column.high - column.low)
        self.stretch = np.concatenate(stretches)
        self.weights = np.array(model.weights[0]) / self.stretch

    def place(self, rows: pl.DataFrame) -> Floats:
        points = side_by_side([one.place(rows[one.column]) for one in self.model.features])
        return as_dense(points) * self.stretch

    def examine(self, original: pl.DataFrame, released: pl.DataFrame) -> tuple[Training, float]:
        """Compare row-aligned tables. The second result is the ramp loss on the released one."""
        before, after = self.place(original), self.place(released)
        positive = as_text(pl.Series(self.model.labels))[1]
        signs = np.where(as_text(original[self.model.target]) == positive, 1.0, -1.0)
        was, now = (signs * (x @ self.weights + self.model.intercepts[0]) for x in (before, after))
        moves, norm = np.linalg.norm(before - after, axis=1), float(np.linalg.norm(self.weights))
        mean_move, largest_move = float(moves.mean()), float(moves.max())
        loss = guarantees.hinge_loss(now)
        training = Training(
            people=len(moves),
            norm=norm,
            mean_move=mean_move,
            largest_move=largest_move,
            sample_cover=len(guarantees.cover_of(before, largest_move)),
            released_loss=loss,
            original_loss=guarantees.hinge_loss(was),
            certificate=Bound.of(guarantees.certificate(loss, norm, mean_move)),
        )
        return training, guarantees.ramp_loss(now)


def _generalization(
    training: Training, ramp: float, domain: Domain, gamma: float | None, delta: float
) -> Generalization:
    """Without a `gamma`, take the best of a fixed list, and share `delta` out among them all."""
    gammas = domain.gammas() if gamma is None else [gamma]
    loss = guarantees.certificate(ramp, training.norm, training.mean_move)

    def sound(gamma: float) -> float:
        cover, share = domain.covering_bound(gamma / 2), delta / len(gammas)
        return guarantees.sound_bound(loss, training.norm, gamma, cover, training.people, share)

    best = min(gammas, key=sound)
    cover = domain.covering_bound(best / 2)
    printed = guarantees.theorem_3(ramp, best, cover, training.people, training.largest_move, delta)
    return Generalization(best, math.log10(cover), Bound.of(sound(best)), Bound.of(printed))
