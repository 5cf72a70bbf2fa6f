"""The models that a study trains: ours, or any scikit-learn estimator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import polars as pl

from karakasa.analysis.design import Term, term_for
from karakasa.analysis.sources import is_quantity
from karakasa.analysis.training import train
from karakasa.anonymity.release import Release
from karakasa.errors import InputError, check_choice
from karakasa.mining.features import Floats, as_dense, side_by_side
from karakasa.studies.folds import Split
from karakasa.studies.scores import Scoreboard, baseline
from karakasa.studies.trials import Trial
from karakasa.tables.table import Table

ModelName: TypeAlias = Literal["svm", "linear", "tree"]


@dataclass(frozen=True)
class Learner(ABC):
    """Trains afresh for each split, and predicts that split's raw test rows."""

    trial: Trial
    name: str
    numeric: bool

    @abstractmethod
    def predict(self, split: Split, release: Release | None) -> pl.Series:
        """Learn from a release of the training rows, or if None from those rows themselves."""

    def baseline(self, split: Split) -> pl.Series:
        """Predict without any column."""
        known = self.trial.rows[self.trial.target].gather(split.train)
        return baseline(known, len(split.test), numeric=self.numeric)

    def scoreboard(self, splits: list[Split]) -> Scoreboard:
        """What judges the predictions for these splits."""
        truth = self.trial.rows[self.trial.target]
        return Scoreboard(truth, self.trial.owners, splits, numeric=self.numeric)


def learner_for(
    trial: Trial, model: ModelName | None = None, estimator: Any = None, *, encode: bool = True
) -> Learner:
    """With neither a `model` nor an `estimator`, the model that `train` would choose."""
    if estimator is not None and model is not None:
        raise InputError("Both a model and an estimator are given.", "Leave one out.")
    if estimator is None and not encode:
        raise InputError("encode applies only to an estimator.", "Leave it out.")
    if estimator is not None:
        return _Estimator(trial, type(estimator).__name__, _regresses(estimator), estimator, encode)
    if model is not None:
        check_choice("model", model, get_args(ModelName))
    quantity = is_quantity(Table(trial.rows), trial.target)
    if quantity and model == "tree":
        raise InputError(
            f"A tree predicts labels, and {trial.target!r} is a quantity.", "Leave out --model."
        )
    model = model or ("linear" if quantity else "svm")
    return _Ours(trial, model, model == "linear", model)


def _regresses(estimator: Any) -> bool:
    from sklearn.base import BaseEstimator, is_classifier, is_regressor

    if not isinstance(estimator, BaseEstimator) or not (
        is_classifier(estimator) or is_regressor(estimator)
    ):
        raise InputError(
            f"The estimator must be a scikit-learn classifier or regressor, not {estimator!r}.",
            "Give an instance, such as LogisticRegression().",
        )
    return bool(is_regressor(estimator))


@dataclass(frozen=True)
class _Ours(Learner):
    model: ModelName

    def predict(self, split: Split, release: Release | None) -> pl.Series:
        trial, person = self.trial, None
        rows = trial.rows[split.train]
        if release is None and self.model != "tree" and trial.owners.max() + 1 < len(trial.owners):
            # The penalty is tuned on folds too, which must also keep each person whole.
            person = "person" + "_" * max(map(len, rows.columns))
            rows = rows.with_columns(pl.Series(person, trial.owners[split.train]))
        model = train(release or Table(rows), target=trial.target, model=self.model, person=person)
        return model.predictions(Table(trial.rows[split.test]))


@dataclass(frozen=True)
class _Estimator(Learner):
    estimator: Any
    encode: bool

    def __post_init__(self) -> None:
        if self.numeric and not self.trial.rows[self.trial.target].dtype.is_numeric():
            raise InputError(
                f"{self.name} predicts a number, and {self.trial.target!r} holds none.",
                "Give a classifier.",
            )

    def predict(self, split: Split, release: Release | None) -> pl.Series:
        from sklearn.base import clone

        rows, target = self.trial.rows, self.trial.target
        known = rows[split.train] if release is None else release.frame.select(rows.columns)
        known = known.drop_nulls(target)
        frames = known.drop(target), rows[split.test].drop(target)
        if self.encode:
            X, new = self._coordinates(*frames, release)
        else:
            X, new = map(self.trial.request.table.like_source, frames)
        # scikit-learn takes fractions for a quantity, so a classifier is given them as text.
        truth = known[target]
        plain = self.numeric or truth.dtype.is_integer() or truth.dtype == pl.Boolean
        y = truth.cast(pl.Float64 if self.numeric else truth.dtype if plain else pl.String)
        predicted = clone(self.estimator).fit(X, y.to_numpy()).predict(new)
        return pl.Series(np.ravel(predicted).tolist())

    def _coordinates(
        self, known: pl.DataFrame, new: pl.DataFrame, release: Release | None
    ) -> tuple[Floats, Floats]:
        """Scaled numbers and 0/1 categories, made from the training rows as `train` makes them."""
        manifest, findings = (
            release.manifest if release else None,
            self.trial.request.roles.findings,
        )
        found = {c.name: term_for(c, manifest, findings.get(c.name), None) for c in known}
        terms = {name: term for name, term in found.items() if isinstance(term, Term)}
        if not terms:
            raise InputError("No column is left to predict from.", "Add columns that vary.")
        return (
            as_dense(side_by_side([term.place(known[name]) for name, term in terms.items()])),
            as_dense(side_by_side([term.feature.place(new[name]) for name, term in terms.items()])),
        )
