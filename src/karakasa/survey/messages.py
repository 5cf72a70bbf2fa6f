"""What the analyst and the key manager say to each other, apart from arrays."""

from enum import IntEnum
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from karakasa.formats import Record
from karakasa.survey.queries import Query
from karakasa.survey.terms import MAX_EPSILON, MAX_INVITED, MILLION, MIN_EPSILON
from karakasa.survey.wires import Wiring

MAX_RECORDS = 2 * MAX_INVITED
ENVELOPES_AT_ONCE = 1 << 15
UNSEALED_AT_ONCE = 1_024
MAX_STEP_BYTES = 16 << 20
_CHECKS_AT_ONCE = 1 << 15
_MAX_COST = int(MAX_EPSILON) * MILLION

Verdicts: TypeAlias = NDArray[np.uint8]


class Verdict(IntEnum):
    """What becomes of a record. None depends on an answer."""

    ACCEPTED = 0
    MALFORMED = 1
    INVENTED = 2
    USED = 3
    REPEATED = 4


class Offer(Record):
    """The analyst's first words: which survey, and how many envelopes follow."""

    version: Literal[1] = 1
    survey: str = Field(max_length=64)
    records: int = Field(ge=0, le=MAX_RECORDS)


class Ask(Record):
    """A request to pay `cost` millionths of epsilon. `plan` is a digest of what it is for.

    `asks_seen` is the most asks that the analyst has known the ledger to hold.
    """

    plan: str = Field(pattern="^[0-9a-f]{64}$")
    cost: int = Field(ge=round(MIN_EPSILON * MILLION), le=_MAX_COST)
    asks_seen: int


class Grant(Record):
    """The ask is paid for. A repeat has the same `token`, and is `charged` nothing."""

    token: str = Field(max_length=64)
    charged: int
    left: int
    asks: int


class Step(Record):
    """One query, and its part of what the ask paid. With no query, the analyst is done."""

    query: Query | None = None
    cost: int = Field(default=1, ge=1, le=_MAX_COST)
    word_bytes: int = 8


def checked_at_once(wiring: Wiring) -> int:
    """How many people's checks go in one message."""
    return max(1, _CHECKS_AT_ONCE // wiring.slots)
