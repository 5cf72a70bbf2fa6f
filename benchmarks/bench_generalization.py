"""Local recoding and the lattice against ARX on Adult, and on larger and wider tables."""

import csv
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import from_environment, public_data, report, run, timed
from karakasa.anonymity.generalization import generalize
from karakasa.anonymity.generalization.lattice import time_budget
from karakasa.anonymity.promise import Promise
from karakasa.anonymity.subjects import subjects_of

SENSITIVE = "salary-class"
JOBS = {
    "lattice": ("lattice", Promise(k=5)),
    "lattice-l": ("lattice", Promise(k=5, l=2)),
    "lattice-t": ("lattice", Promise(k=5, t=0.2)),
    "local": ("generalize", Promise(k=5)),
}


def adult():
    table = pl.read_csv(public_data("adult_arx.csv"), separator=";")
    folder = public_data("adult_hierarchies")
    return table, {name: folder / f"{name}.csv" for name in table.columns if name != SENSITIVE}


def ours(table, job, files, **options):
    method, promise = JOBS[job]
    subjects = subjects_of(table, None, {SENSITIVE: None})
    quasi = table.drop(SENSITIVE)
    return generalize(quasi, promise, subjects, method=method, hierarchies=files, **options)


def arx(job, repeats):
    """ARX's least time in one virtual machine, with the table already loaded, and its output."""
    jars = from_environment("KARAKASA_ARX", "a folder with the jars of ARX and its libraries")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output.csv")
        inputs = public_data("adult_arx.csv"), public_data("adult_hierarchies")
        driver = Path(__file__).parent / "peers" / "Arx.java"
        done = run(["java", "-cp", jars / "*", driver, *inputs, job, repeats, output])
        return float(done.output.split()[-1]), pl.read_csv(
            output, separator=";", infer_schema=False
        )


def loss_of(labels, files, rows):
    """The loss of either tool's labels, from the hierarchy files alone."""
    kept = 0.0
    for name, path in files.items():
        lines = list(csv.reader(path.read_text().splitlines(), delimiter=";"))
        leaves = Counter(label for line in lines for label in set(line))
        kept += sum(1 - (leaves[label] - 1) / (len(lines) - 1) for label in labels[name])
    return 1 - kept / (rows * len(files))


def against_arx():
    table, files = adult()
    for job, (method, promise) in JOBS.items():
        their_seconds, output = arx(job, 5 if method == "lattice" else 2)
        seconds, result = timed(partial(ours, table, job, files))
        loss, theirs = (loss_of(one, files, table.height) for one in (result.labels, output))
        report(
            f"{method}, l={promise.l}, t={promise.t}",
            f"loss {loss:.4f} in {seconds:.2f} s; ARX {theirs:.4f} in {their_seconds:.2f} s "
            f"({their_seconds / seconds:.1f}x)",
            loss <= theirs + 1e-9 and 2 * seconds <= their_seconds,
        )


def best_effort():
    table, files = adult()
    seconds, result = timed(partial(ours, table, "local", files, effort="best"), 1)
    report("generalize --effort best", f"loss {result.loss:.4f} in {seconds:.1f} s")


def enlarged(table, rows):
    """Rows drawn again, each cell taken from another row one time in five, so most are new."""
    random = np.random.default_rng(0)
    source = random.integers(table.height, size=rows)
    return pl.DataFrame(
        column.gather(np.where(random.random(rows) < 0.2, random.permutation(source), source))
        for column in table
    )


def many_rows():
    table, files = adult()
    for job in ("lattice", "local"):
        ours(table.head(1000), job, files)
        for rows in (100_000, 1_000_000):
            seconds, result = timed(partial(ours, enlarged(table, rows), job, files), 1)
            report(
                f"{JOBS[job][0]}, {rows:,} rows",
                f"loss {result.loss:.4f} in {seconds:.1f} s, proved: {result.proved}",
            )


def many_columns():
    table = pl.read_csv(public_data("adult_train.csv"))
    table = table.with_columns(pl.col(SENSITIVE).alias("salary"))
    for effort in ("normal", "best"):
        seconds, result = timed(partial(ours, table, "lattice", {}, effort=effort), 1)
        report(
            f"lattice, {result.labels.width} columns, made hierarchies, effort {effort}",
            f"loss {result.loss:.4f} in {seconds:.1f} s, proved: {result.proved}",
            seconds < time_budget(table.height, effort) + 2,
        )


CASES = [against_arx, best_effort, many_rows, many_columns]
