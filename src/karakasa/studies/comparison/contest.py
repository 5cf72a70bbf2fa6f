"""The ground that all protections share, and how each one learns from a split's training rows."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from karakasa import noise
from karakasa.analysis.training import train
from karakasa.crypto.channel import Traffic
from karakasa.errors import InputError
from karakasa.mining.features import as_text
from karakasa.mining.model import Model
from karakasa.studies.comparison import parties
from karakasa.studies.comparison.drafting import draft
from karakasa.studies.comparison.results import Result
from karakasa.studies.folds import Split, one_row_each
from karakasa.studies.learners import Learner
from karakasa.tables.encoding import as_series, encode_column
from karakasa.tables.read import read_table
from karakasa.tables.schema import Schema
from karakasa.tables.table import Table

LINEAR, NARROW_LINEAR, TREE = "linear", "linear on the schema's columns", "tree"


class Answer(NamedTuple):
    """Predictions for a split's test rows, and what crossed the line to make them."""

    predictions: pl.Series
    traffic: Traffic | None = None


@dataclass(frozen=True)
class Contest:
    """`declared` has the rows of `learner.trial` as `schema` reads them, and its columns alone.

    With no `schema`, each split drafts its own from its training rows.
    """

    learner: Learner
    schema: Schema | None
    declared: pl.DataFrame

    def enter(self, entry: Result, split: Split) -> Answer:
        """Protect the training rows as `entry` says, learn, and predict the raw test rows."""
        trial = self.learner.trial
        if entry.k is not None:
            return Answer(self.learner.predict(split, trial.release(split, entry.k)))
        if entry.protection == "none" and entry.model == LINEAR:
            return Answer(self.learner.predict(split, None))
        if entry.protection == "none" and entry.model == NARROW_LINEAR:
            narrow = replace(trial, rows=trial.rows.select(self.declared.columns))
            return Answer(replace(self.learner, trial=narrow).predict(split, None))
        if self.learner.numeric:
            raise InputError(f"It predicts labels, and {trial.target!r} is a quantity.")
        rows, codes = self.declared[split.train], trial.request.roles.codes
        schema = self.schema or draft(rows, trial.owners[split.train], trial.target, codes)
        model, traffic = self._learn(entry, rows, schema, split)
        labels = model.predictions(read_table(Table(self.declared[split.test]), kinds=model.kinds))
        return Answer(self._as_in_table(labels, schema, split), traffic)

    def _learn(
        self, entry: Result, rows: pl.DataFrame, schema: Schema, split: Split
    ) -> tuple[Model, Traffic | None]:
        trial = self.learner.trial
        if entry.protection != "none":
            # As --person does: these protections count rows, so each person brings one.
            rows = rows[one_row_each(trial.owners[split.train], trial.request.settings.seed)]
        target, table = trial.target, Table(rows)
        if entry.protection == "joint":
            ours = np.arange(rows.height) % 2 == 0
            return parties.joint_tree(rows.filter(ours), rows.filter(~ours), schema, target)
        if entry.epsilon is None:
            return train(table, target=target, model="tree", schema=schema), None
        if entry.protection == "private-training":
            return train(table, target=target, schema=schema, epsilon=entry.epsilon), None
        _require_answers(table, schema)
        if entry.protection == "survey":
            return parties.survey_tree(rows, schema, target, entry.epsilon)
        return train(noise.apply(table, schema=schema, epsilon=entry.epsilon), target=target), None

    def _as_in_table(self, labels: pl.Series, schema: Schema, split: Split) -> pl.Series:
        """A schema may spell a label otherwise, or merge several. Give its commonest true form."""
        trial = self.learner.trial
        column = schema.columns[schema.find(trial.target)]
        known = pl.DataFrame(
            {
                "code": encode_column(self.declared[trial.target].gather(split.train), column),
                "true": as_text(trial.rows[trial.target].gather(split.train)),
            }
        )
        true = dict(known.group_by("code").agg(pl.col("true").mode().min()).iter_rows())
        spelled = as_text(as_series(trial.target, column.labels))
        forms = [true.get(code) or label for code, label in enumerate(spelled)]
        return as_text(labels).replace(spelled, forms)


def _require_answers(table: Table, schema: Schema) -> None:
    """Noise and surveys refuse this too, but would give a row's number within the split."""
    for name, column in schema.columns.items():
        if not column.blank and table.frame[table.find(name)].has_nulls():
            raise InputError(
                f"Column {name!r} has blanks, which the schema does not allow.",
                "Give it `blank = true`.",
            )
