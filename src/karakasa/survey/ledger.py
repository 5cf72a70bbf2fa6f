"""The key manager's memory: whose record is whose, what each has spent, and all noise given.

Each method is one SQLite transaction, on disk before it returns. Threads and processes may share
a ledger.

A *witness*, a second file away from the survey's folder, counts the ledger's entries in the same
transactions. A ledger with fewer is an older copy, from which budget could be spent again.
"""

import hashlib
import secrets
import sqlite3
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from karakasa.crypto.blocks import Blocks
from karakasa.errors import InputError, OutputError
from karakasa.files import PathLike
from karakasa.survey.homes import own_folder
from karakasa.survey.messages import Ask, Grant, Verdict, Verdicts
from karakasa.survey.terms import MILLION, Survey, millionths

VERSION = 1
MAX_STEPS = 256
_APPLICATION = int.from_bytes(b"KKSL")
_STAMPS = ("application_id", "user_version")
_WAIT_SECONDS = 60
_TABLES = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
CREATE TABLE survey (digest BLOB NOT NULL, secret BLOB NOT NULL);
CREATE TABLE marks (marks BLOB NOT NULL);
CREATE TABLE spent (spent BLOB NOT NULL);
CREATE TABLE asks (
    token TEXT PRIMARY KEY, batch BLOB NOT NULL, plan TEXT NOT NULL, cost INTEGER NOT NULL,
    people INTEGER NOT NULL, time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    UNIQUE (batch, plan, cost)
);
CREATE TABLE steps (
    token TEXT NOT NULL REFERENCES asks, number INTEGER NOT NULL, query BLOB NOT NULL,
    cost INTEGER NOT NULL, noise BLOB NOT NULL, PRIMARY KEY (token, number)
);
"""
_ENTRIES = "SELECT (SELECT count(*) FROM asks) + (SELECT count(*) FROM steps)"

Integers = NDArray[np.int64]


class Charge(NamedTuple):
    """A paid ask, and what became of each record offered for it."""

    grant: Grant
    verdicts: Verdicts


def start_ledger(path: Path, survey: Survey, secret: bytes) -> None:
    """Fill an empty file with a ledger in which nobody has answered."""
    try:
        with closing(sqlite3.connect(path)) as db, db:
            db.executescript(_TABLES)
            db.execute("INSERT INTO survey VALUES (?, ?)", (survey.digest, secret))
            db.execute("INSERT INTO marks VALUES (zeroblob(?))", (16 * survey.invited,))
            db.execute("INSERT INTO spent VALUES (?)", (_packed(np.zeros(survey.invited, int)),))
    except sqlite3.Error as error:
        raise OutputError(f"Cannot write the ledger: {error}.", "Check the free space.") from None


class Ledger:
    """An existing ledger. A missing one is never made anew, since that would reset the budgets."""

    def __init__(self, path: Path, survey: Survey, state: PathLike | None) -> None:
        self._path, self._survey, self._witness = path, survey, _witness_file(survey, state)
        with self._transaction() as db:
            stamps = [db.execute(f"PRAGMA {p}").fetchone()[0] for p in _STAMPS]
            if stamps != [_APPLICATION, VERSION]:
                raise InputError(
                    f"{path} is not a ledger in a format version that this Karakasa knows.",
                    "Check the folder, or upgrade Karakasa.",
                )
            digest, secret = db.execute("SELECT digest, secret FROM survey").fetchone()
        if digest != survey.digest:
            raise InputError(
                f"The survey file is not the one that {path} was made for.",
                "Restore it: a survey's questions, keys and budget cannot change.",
            )
        self.secret: bytes = secret
        with self._witnessed():
            pass  # an older copy is refused from the start

    def charge(self, numbers: Integers, marks: Blocks, ask: Ask) -> Charge:
        """Make a batch of these records, one for each invitation, and have each person pay.

        `numbers` are the records' invitations, and `marks` tell records apart. An invitation
        belongs for ever to the first record charged under it.
        """
        with self._witnessed() as db:
            (asks,) = db.execute("SELECT count(*) FROM asks").fetchone()
            if asks < ask.asks_seen:
                raise _older_copy("the analyst")
            (stored,) = db.execute("SELECT marks FROM marks").fetchone()
            known = np.frombuffer(stored, np.uint64).reshape(-1, 2)
            verdicts, unused = _verdicts(numbers, marks, known[numbers])
            accepted = verdicts == Verdict.ACCEPTED
            people = np.sort(numbers[accepted])
            self._check_size(len(people), len(numbers))
            key = (hashlib.sha256(people.astype("<u4").data).digest(), ask.plan, ask.cost)
            spent = _unpacked(db.execute("SELECT spent FROM spent").fetchone()[0])
            left = millionths(self._survey.epsilon) - int(spent[people].max())
            found = "SELECT token FROM asks WHERE batch = ? AND plan = ? AND cost = ?"
            if earlier := db.execute(found, key).fetchone():
                return Charge(Grant(token=earlier[0], charged=0, left=left, asks=asks), verdicts)
            if ask.cost > left:
                raise InputError(
                    f"The query costs epsilon {ask.cost / MILLION:g}, and the budget left to "
                    f"someone in this batch is {left / MILLION:g}. Nothing was charged.",
                    "Ask with less, repeat an earlier query, or use a batch of newer records.",
                )
            token = secrets.token_hex(16)
            spent[people] += ask.cost
            db.execute("UPDATE spent SET spent = ?", (_packed(spent),))
            db.execute(
                "INSERT INTO asks (token, batch, plan, cost, people) VALUES (?, ?, ?, ?, ?)",
                (token, *key, len(people)),
            )
            if (new := accepted & unused).any():
                known = known.copy()
                known[numbers[new]] = marks[new]
                db.execute("UPDATE marks SET marks = ?", (known.data,))
        grant = Grant(token=token, charged=ask.cost, left=left - ask.cost, asks=asks + 1)
        return Charge(grant, verdicts)

    def noise(
        self, token: str, number: int, query: bytes, cost: int, draw: Callable[[], Integers]
    ) -> Integers:
        """The noise of an ask's step: drawn once, and only while the ask has paid enough."""
        with self._witnessed() as db:
            found = "SELECT query, cost, noise FROM steps WHERE token = ? AND number = ?"
            if earlier := db.execute(found, (token, number)).fetchone():
                if earlier[:2] != (query, cost):
                    raise InputError(
                        "A free repeat must ask what it asked the first time.",
                        "Change --epsilon a little to make it a new query.",
                    )
                return _unpacked(earlier[2])
            (paid,) = db.execute("SELECT cost FROM asks WHERE token = ?", (token,)).fetchone()
            steps = db.execute("SELECT cost FROM steps WHERE token = ?", (token,)).fetchall()
            if sum(used for (used,) in steps) + cost > paid or number >= MAX_STEPS:
                raise InputError("The steps of the query go past the budget paid for it.")
            noise = draw()
            row = (token, number, query, cost, _packed(noise))
            db.execute("INSERT INTO steps VALUES (?, ?, ?, ?, ?)", row)
        return noise

    def _check_size(self, people: int, offered: int) -> None:
        if people < self._survey.min_batch:
            repeats = f" ({offered - people:,} more reuse an invitation)" * (offered > people)
            raise InputError(
                f"The batch has {people:,} valid records{repeats}, under the survey's minimum "
                f"of {self._survey.min_batch:,}. Nothing was charged.",
                "Wait for more answers.",
            )

    @contextmanager
    def _witnessed(self) -> Iterator[sqlite3.Connection]:
        """A transaction on a ledger that is not behind its witness, and that the witness counts."""
        with self._transaction() as db:
            (version,) = db.execute("PRAGMA witness.user_version").fetchone()
            if version > VERSION:
                raise InputError("The ledger's witness is in a newer format.", "Upgrade Karakasa.")
            if not version:
                db.execute(f"PRAGMA witness.user_version = {VERSION}")
                db.execute("CREATE TABLE witness.seen AS SELECT 0 AS entries")
            if db.execute(f"SELECT entries > ({_ENTRIES}) FROM seen").fetchone()[0]:
                raise _older_copy("this machine")
            yield db
            db.execute(f"UPDATE seen SET entries = ({_ENTRIES}) WHERE entries < ({_ENTRIES})")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        address = f"{self._path.absolute().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True)) as db, db:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("PRAGMA fullfsync = ON")  # or macOS leaves it in the drive's cache
                db.execute("ATTACH ? AS witness", (str(self._witness),))
                db.execute("BEGIN IMMEDIATE")
                yield db
        except (sqlite3.Error, zlib.error) as error:
            raise OutputError(
                f"The ledger {self._path} or its witness {self._witness} cannot be used: {error}.",
                "Check that the ledger is there, and that both files and their folders can be "
                "written. XDG_STATE_HOME moves the witness. If the witness is damaged and this is "
                "the newest ledger, delete the witness.",
            ) from None


def _witness_file(survey: Survey, state: PathLike | None) -> Path:
    folder = state or own_folder("XDG_STATE_HOME", ".local/state")
    path = Path(folder, f"survey-{survey.id}.witness").absolute()
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(
            f"Cannot make {path.parent}, for the ledger's witness: {error.strerror}.",
            "Set XDG_STATE_HOME to a lasting folder that is not restored with the survey's.",
        ) from None
    return path


def _older_copy(who: str) -> InputError:
    return InputError(
        f"The ledger is an older copy: {who} has seen queries that it lacks, so their budget "
        "could be spent again.",
        "Serve from the newest ledger. If that is lost, the survey is over.",
    )


def _verdicts(
    numbers: Integers, marks: Blocks, known: Blocks
) -> tuple[Verdicts, NDArray[np.bool_]]:
    """Accept the first record that may use each invitation. Also flag the unused invitations."""
    unused = (known[:, 0] | known[:, 1]) == 0
    same = (known[:, 0] == marks[:, 0]) & (known[:, 1] == marks[:, 1])
    allowed = np.flatnonzero(unused | same)
    verdicts = np.full(len(numbers), Verdict.USED, np.uint8)
    verdicts[allowed] = Verdict.REPEATED
    verdicts[allowed[np.unique(numbers[allowed], return_index=True)[1]]] = Verdict.ACCEPTED
    return verdicts, unused


def _packed(integers: Integers) -> bytes:
    return zlib.compress(integers.astype("<i8").data, 1)


def _unpacked(packed: bytes) -> Integers:
    return np.frombuffer(bytearray(zlib.decompress(packed)), "<i8")
