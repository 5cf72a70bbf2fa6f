"""A synthetic study with a real service on loopback, and an analyst who picks its own messages."""

from contextlib import contextmanager

import numpy as np
import polars as pl

from karakasa import survey
from karakasa.crypto.pairing import connect
from karakasa.survey.batch import Batch
from karakasa.survey.inquiry import Inquiry
from tests.sides import identity

# So large that noise on counts is zero, which lets results be compared with exact ones.
HUGE = 1e7
SCHEMA = {
    "version": 1,
    "columns": {
        "smoker": {"values": ["no", "yes"]},
        "age": {"range": [20, 80], "bins": 4},
        "region": {"values": ["north", "south", "east"], "blank": True},
        "dose": {"edges": [-5, 0, 1, 30], "blank": True},
        "ill": {"values": ["no", "yes"]},
    },
}


def people(count, seed=0):
    random = np.random.default_rng(seed)
    smoker, age = random.random(count) < 0.4, random.uniform(20, 80, count)
    dose = (age / 3 - 5 + random.normal(0, 5, count)).clip(-5, 30)
    ill = random.random(count) < np.where(smoker & (age >= 50), 0.9, 0.1)
    return pl.DataFrame(
        {
            "smoker": np.where(smoker, "yes", "no"),
            "age": age,
            "region": [("north", "south", "east", None)[i] for i in random.integers(0, 4, count)],
            "dose": pl.Series(
                np.where(age + random.normal(0, 9, count) > 70, np.nan, dose)
            ).fill_nan(None),
            "ill": np.where(ill, "yes", "no"),
        }
    )


def counts(table):
    return {tuple(cell[name] for name in table.columns): cell["count"] for cell in table.cells}


class Study:
    def __init__(self, folder, rows, schema=SCHEMA, epsilon=100 * HUGE, min_batch=10, spare=5):
        self.folder, self.rows = folder, rows
        self.manager, self.key = identity("manager"), identity("analyst")
        self.survey = survey.create(
            schema,
            manager=self.manager.public,
            analyst=self.key.public,
            invite=len(rows) + spare,
            epsilon=epsilon,
            min_batch=min_batch,
            output=folder,
        )
        self.codes = (folder / "invitations.txt").read_text().split()
        self.records = survey.answer(self.survey, rows, invitations=self.codes)

    @contextmanager
    def serving(self, **options):
        options |= {"key": self.manager, "listen": "127.0.0.1:0"}
        with survey.Service(self.folder, **options) as service:
            self.address = service.address
            yield self

    def analyst(self, records=None, **options):
        records = self.records if records is None else records
        return survey.Analyst(self.survey, records, key=self.key, connect=self.address, **options)

    @contextmanager
    def inquiry(self, records=None):
        """A call whose records have been offered, and its channel."""
        batch = Batch(self.survey, records or self.records, self.key, cache=False)
        with connect(self.address, self.key, self.manager.public) as channel:
            inquiry = Inquiry(channel, self.survey, batch, self.key)
            inquiry.offer()
            yield inquiry, channel
