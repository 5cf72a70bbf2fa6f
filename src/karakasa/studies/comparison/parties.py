"""The protections that need a second party, run for real over TLS on the loopback address."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from karakasa import joint, survey
from karakasa.crypto.channel import PeerError, Traffic
from karakasa.crypto.identity import Identity
from karakasa.errors import InputError, OutputError
from karakasa.mining.tree import Tree
from karakasa.tables.schema import Schema
from karakasa.tables.table import Table

FEWEST_IN_BATCH = 100
_ANY_PORT = "127.0.0.1:0"
_LISTENING = re.compile(r"Listening on (127\.0\.0\.1:\d+)")
# A partner that we never call, because we were killed, ends by itself after this long.
_WAIT_SECONDS = 60


def joint_tree(
    ours: pl.DataFrame, theirs: pl.DataFrame, schema: Schema, target: str
) -> tuple[Tree, Traffic]:
    """This process brings `ours`, and a child that runs `karakasa joint tree` brings `theirs`."""
    key, their_key = Identity.generate(), Identity.generate()
    with _private_folder() as folder:
        rows = folder / "rows.parquet"
        theirs.write_parquet(rows)
        arguments = [
            *("joint", "tree", rows, f"--target={target}"),
            *("--schema", schema.save(folder / "schema.toml")),
            *("--key", their_key.save(folder / "theirs.key")),
            *("--peer", key.public.save(folder / "ours.pub")),
            *("--listen", _ANY_PORT, "--wait", _WAIT_SECONDS),
        ]
        with _child(arguments, folder) as partner:
            address = _address(partner)
            rows.unlink()  # the partner reads them before it listens
            link = joint.Link(key, their_key.public, connect=address, wait=_WAIT_SECONDS)
            outcome = joint.tree(Table(ours), link, schema=schema, target=target)
    return outcome.result, outcome.traffic


def survey_tree(
    rows: pl.DataFrame, schema: Schema, target: str, epsilon: float
) -> tuple[Tree, Traffic]:
    """A whole survey: create it, seal each row, serve, and ask. No record is written to disk."""
    if rows.height < FEWEST_IN_BATCH:
        raise InputError(
            f"A query needs a batch of {FEWEST_IN_BATCH} people, and {rows.height} are left to "
            "train on."
        )
    manager, analyst = Identity.generate(), Identity.generate()
    with _private_folder() as folder:
        made = survey.create(
            schema,
            manager=manager.public,
            analyst=analyst.public,
            invite=rows.height,
            epsilon=epsilon,
            min_batch=FEWEST_IN_BATCH,
            output=folder,
        )
        records = survey.answer(made, Table(rows), invitations=folder / "invitations.txt")
        with survey.Service(folder, key=manager, listen=_ANY_PORT, state=folder) as service:
            asker = survey.Analyst(made, records, key=analyst, connect=service.address, cache=False)
            outcome = asker.tree(target, epsilon=epsilon)
    return outcome.result, outcome.traffic


@contextmanager
def _private_folder() -> Iterator[Path]:
    """A folder that only its owner can enter, removed however the block ends."""
    try:
        with tempfile.TemporaryDirectory(prefix="karakasa-") as folder:
            yield Path(folder)
    except OSError as error:
        raise OutputError(
            f"Cannot use a temporary folder: {error.strerror or error}.", "Set TMPDIR to another."
        ) from None


@contextmanager
def _child(arguments: list[object], folder: Path) -> Iterator["subprocess.Popen[bytes]"]:
    """Its own temporary files go in `folder`, since it is killed with no time to remove them."""
    # -P keeps the working folder off the import path, where a user's `random.py` would shadow ours.
    command = [sys.executable, "-P", "-m", "karakasa", *map(str, arguments)]
    silent, environment = subprocess.DEVNULL, {**os.environ, "TMPDIR": str(folder)}
    with subprocess.Popen(
        command, stdin=silent, stdout=silent, stderr=subprocess.PIPE, env=environment
    ) as child:
        try:
            yield child
        finally:
            child.kill()
            child.wait()


def _address(child: "subprocess.Popen[bytes]") -> str:
    """Where the child listens. If it ends first, its last words are the reason."""
    line = ""
    for said in child.stderr or ():
        line = said.decode(errors="replace").strip()
        if found := _LISTENING.match(line):
            return found[1]
    if line.startswith("Error: "):
        raise InputError(line.removeprefix("Error: "))
    raise PeerError(f"The partner's process ended with status {child.wait()} before it listened.")
