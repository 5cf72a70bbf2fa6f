"""Encrypted surveys, beside TenSEAL (BFV) and sf-heu (packed Paillier).

The key manager is a process of its own on loopback, so both parties share this machine's cores.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from benchmarks.harness import KARAKASA, Run, pip_peer, report, run, timed
from karakasa import survey

QUESTIONS = 20
CHOICES = {f"q{number}": {"values": list("abcd")} for number in range(QUESTIONS)}
NUMBERS = {name: {"range": [0, 100]} for name in CHOICES}
MIXED = {**CHOICES, **dict(list(NUMBERS.items())[-4:])}

# The least work that gives a 4 x 4 table: each person has encrypted its 16 cells already. Adding
# is timed on 2,000 ciphertexts and scaled, since 100,000 of them take 9 GB.
TENSEAL = """
import json, timeit, tenseal as ts
context = ts.context(ts.SCHEME_TYPE.BFV, poly_modulus_degree=4096, plain_modulus=1032193)
best = lambda work, count: min(timeit.repeat(work, number=1, repeat=3)) / count
seal = lambda: [ts.bfv_vector(context, list(range(20))).serialize() for _ in range(50)]
stored = [ts.bfv_vector(context, [1] + [0] * 15).serialize() for _ in range(200)] * 10
loaded = [ts.bfv_vector_from(context, record) for record in stored]
def add(vectors):
    total = ts.bfv_vector(context, [0] * 16)
    for vector in vectors:
        total += vector
    assert total.decrypt()[0] == len(stored)
print(json.dumps({
    "seal": best(seal, 50), "bytes": len(stored[0]), "add": best(lambda: add(loaded), len(stored)),
    "load_and_add": best(lambda: add(ts.bfv_vector_from(context, r) for r in stored), len(stored)),
}))
"""
HEU = """
import json, timeit
from heu import phe
encryptor = phe.setup(phe.SchemaType.ZPaillier, 2048).encryptor()
pack = lambda: sum(answer << 32 * place for place, answer in enumerate(range(20)))
seal = lambda: encryptor.encrypt_raw(pack())
print(json.dumps({"seal": min(timeit.repeat(seal, number=200, repeat=3)) / 200}))
"""


@cache
def _tenseal():
    return json.loads(run([pip_peer("tenseal", "tenseal", "numpy"), "-c", TENSEAL]).output)


def _rows(columns, count):
    random = np.random.default_rng(0)
    codes = random.integers(0, 4, (QUESTIONS, count))
    codes[0] = np.where(random.random(count) < 0.5, codes[0], (codes[1] + codes[2] // 2) % 4)
    return pl.DataFrame(
        pl.Series(name, list("abcd")).gather(own)
        if "values" in column
        else pl.Series(name, 25 * (own + random.random(count)))
        for (name, column), own in zip(columns.items(), codes, strict=True)
    )


def _create(home, columns, count):
    manager, analyst = (survey.keygen(home / name).public for name in ("manager", "analyst"))
    return survey.create(
        {"version": 1, "columns": columns},
        manager=manager,
        analyst=analyst,
        invite=count,
        epsilon=100,
        output=home / "study",
    )


def sealing():
    """One record of 20 answers, through `survey.seal`."""
    heu = json.loads(run([pip_peer("heu", "sf-heu"), "-c", HEU]).output)["seal"]
    tenseal = _tenseal()
    report("sf-heu, packed", f"{heu * 1e3:.2f} ms")
    report("TenSEAL", f"{tenseal['seal'] * 1e3:.2f} ms, {tenseal['bytes']:,} bytes")
    for name, columns in (
        ("choices", CHOICES),
        ("16 choices, 4 numbers", MIXED),
        ("numbers", NUMBERS),
    ):
        seconds, size = _seal_one(columns)
        ratio = min(heu, tenseal["seal"]) / seconds
        figures = f"{seconds * 1e3:.3f} ms, {size} bytes, {ratio:.1f}x the faster peer"
        report(name, figures, ratio >= 2 and size < 1000)


def _seal_one(columns):
    with tempfile.TemporaryDirectory() as folder:
        made, rows = _create(Path(folder), columns, 500), _rows(columns, 500).to_dicts()
        codes = Path(folder, "study", "invitations.txt").read_text().split()
    seconds, records = timed(
        lambda: [survey.seal(made, row, code) for row, code in zip(rows, codes, strict=True)]
    )
    return seconds / len(rows), len(records[0])


@dataclass
class Served:
    home: Path
    address: str
    pid: int

    def ask(self, kind: str, *options: object) -> Run:
        files = [self.home / "study/survey.toml", self.home / "sealed"]
        link = ["--key", self.home / "analyst.key", "--connect", self.address]
        return run([*KARAKASA, "survey", "ask", kind, *files, *link, "--json", *options])

    def describe(self, done: Run) -> str:
        result = json.loads(done.output)
        each = result["traffic"]["received"] / result["people"]
        return f"{done.seconds:.2f} s, {done.peak_bytes / 1e6:,.0f} MB, {each:,.0f} bytes a person"

    def peak_bytes(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def _homes_in(folder: str):
    return patch.dict(os.environ, XDG_CACHE_HOME=folder, XDG_STATE_HOME=folder)


@contextmanager
def _served(count: int, columns) -> Iterator[Served]:
    with tempfile.TemporaryDirectory() as folder, _homes_in(folder):
        home = Path(folder)
        report("create", f"{timed(lambda: _create(home, columns, count), 1)[0]:.1f} s")
        _rows(columns, count).write_parquet(home / "answers.parquet")
        files = [home / "study/survey.toml", home / "answers.parquet", "-o", home / "sealed"]
        codes = ["--invitations", home / "study/invitations.txt"]
        report("answer", f"{run([*KARAKASA, 'survey', 'answer', *files, *codes]).seconds:.1f} s")
        with _serving(home) as served:
            yield served


@contextmanager
def _serving(home: Path) -> Iterator[Served]:
    serve = ["survey", "serve", home / "study", "--key", home / "manager.key"]
    command = [*KARAKASA, *serve, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            address = service.stderr.readline().split()[2].rstrip(".")
            yield Served(home, address, service.pid)
        finally:
            service.terminate()


def hundred_thousand():
    """Whole commands on 100,000 files of 16 choices and 4 numbers."""
    count, tenseal = 100_000, _tenseal()
    stored, in_memory = tenseal["load_and_add"] * count, tenseal["add"] * count
    report("TenSEAL", f"{stored:.1f} s to load and add, {in_memory:.2f} s to add if in memory")
    with _served(count, MIXED) as served:
        first = served.ask("table", "--columns", "q0,q1", "--epsilon", 1)
        later = (served.ask("table", "--columns", f"q2,q{n}", "--epsilon", 1) for n in (3, 4, 5))
        best = min(later, key=lambda done: done.seconds)
        for which, done, peer in (("first", first, stored), ("later", best, in_memory)):
            ratios = f"{stored / done.seconds:.1f}x, {in_memory / done.seconds:.2f}x if in memory"
            figures = f"{served.describe(done)}; {ratios}"
            report(f"{which} 4 x 4 table", figures, peer >= 2 * done.seconds)
        analyst = survey.Analyst(
            served.home / "study/survey.toml",
            served.home / "sealed",
            key=served.home / "analyst.key",
            connect=served.address,
        )
        others = (f"q0,q{number}" for number in range(4, 8))
        seconds, _ = timed(lambda: analyst.table(next(others), epsilon=1), 4)
        ratio = in_memory / seconds
        report("table, records in memory", f"{seconds:.2f} s, {ratio:.1f}x", ratio >= 2)
        report("statistics of 4 numbers", served.describe(served.ask("stats", "--epsilon", 1)))
        rules = served.ask("rules", "--columns", "q0,q1,q2,q3,q4,q5", "--epsilon", 1)
        report("rules over 6 questions", served.describe(rules))
        tree = served.ask("tree", "--target", "q0", "--max-depth", 3, "--epsilon", 1)
        both = tree.peak_bytes + served.peak_bytes()
        figures = f"{served.describe(tree)}; {both / 1e6:,.0f} MB with the service"
        report("tree of depth 3", figures, both < 2e9)


def million():
    """Whole commands on 1,000,000 files of 20 choices."""
    with _served(1_000_000, CHOICES) as served:
        for which, columns in (("first", "q0,q1"), ("later", "q2,q3")):
            done = served.ask("table", "--columns", columns, "--epsilon", 1)
            report(f"{which} 4 x 4 table", served.describe(done))
        ledger = (served.home / "study/ledger.sqlite").stat().st_size
        report("service", f"{served.peak_bytes() / 1e6:,.0f} MB, ledger {ledger / 1e6:.1f} MB")


CASES = [sealing, hundred_thousand, million]
