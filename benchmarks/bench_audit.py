"""`audit` against pycanon, its growth with rows, and the cost of the reviewer's report."""

import json
import math
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import karakasa
from benchmarks import synthetic
from benchmarks.harness import KARAKASA, pip_peer, public_data, report, run, timed

PYCANON = """
import json, sys, time
import pandas as pd
from pycanon import anonymity

table = pd.read_csv(sys.argv[1], sep=";")
quasi, sensitive = sys.argv[2].split(","), [sys.argv[3]]
start = time.perf_counter()
k = anonymity.k_anonymity(table, quasi)
l = anonymity.l_diversity(table, quasi, sensitive)
t = anonymity.t_closeness(table, quasi, sensitive)
print(json.dumps([int(k), int(l), float(t), time.perf_counter() - start]))
"""
ADULT_QUASI = "sex,age,race,marital-status,education,native-country,workclass,occupation"


def _beside_pycanon(quasi: str, sensitive: str) -> tuple[bool, float, float, float]:
    """Whether k, l and t agree, our seconds and pycanon's in memory, and pycanon's in all."""
    path = public_data("adult_arx.csv")
    peer = run([pip_peer("pycanon", "pycanon"), "-c", PYCANON, path, quasi, sensitive])
    k, l, t, theirs = json.loads(peer.output)
    table = pl.read_csv(path, separator=";")
    ours, found = timed(lambda: karakasa.audit(table, quasi, sensitive), repeats=5)
    return (found.k, found.l) == (k, l) and math.isclose(found.t, t), ours, theirs, peer.seconds


def adult_against_pycanon() -> None:
    agrees, ours, theirs, whole = _beside_pycanon(ADULT_QUASI, "salary-class")
    figures = (
        f"{ours * 1000:.0f} ms, pycanon {theirs:.1f} s, {theirs / ours:.0f}x, agrees: {agrees}"
    )
    report("Adult in memory", figures, agrees and theirs >= 100 * ours)

    roles = ["--quasi", ADULT_QUASI, "--sensitive", "salary-class"]
    command = run([*KARAKASA, "audit", public_data("adult_arx.csv"), *roles]).seconds
    report("as a process", f"{command:.2f} s, pycanon {whole:.1f} s, {whole / command:.0f}x")

    for sensitive in ("age", "occupation"):
        agrees, *_ = _beside_pycanon("sex,race", sensitive)
        report(f"large classes, {sensitive} as the secret", f"agrees: {agrees}", agrees)


def population_estimates() -> None:
    """Adult is the population here, so the truth is known."""
    adult = pl.read_csv(public_data("adult_arx.csv"), separator=";")
    truth = karakasa.audit(adult, ADULT_QUASI).risk.unique
    for fraction in (0.02, 0.1, 0.3):
        samples = (adult.sample(fraction=fraction, seed=seed) for seed in range(5))
        risks = [karakasa.audit(s, ADULT_QUASI, sampling_fraction=fraction).risk for s in samples]
        estimate = np.mean([risk.population_unique for risk in risks])
        report(f"unique, from {fraction:.0%} samples", f"{estimate:.1%}, truly {truth:.1%}")


def growth_with_rows() -> None:
    random = np.random.default_rng(0)
    for rows in (100_000, 1_000_000):
        centres = pl.DataFrame(random.normal(size=(rows // 5, 10)).repeat(5, axis=0))
        table = centres.with_columns(income=random.lognormal(size=rows))
        seconds, _ = timed(partial(karakasa.audit, table, centres.columns, "income"), 2)
        report(f"{rows:,} x 10, every sensitive value different", f"{seconds:.2f} s")


def attack_growth() -> None:
    for rows in (10_000, 100_000, 1_000_000):
        source = synthetic.visits(rows)
        release = karakasa.anonymize(source, target="readmitted", sensitive="diagnosis")
        seconds, found = timed(partial(karakasa.audit, release, original=source), 1)
        report(f"attack on {rows:,} rows", f"{seconds:.1f} s, {found.linkage.targets:,} targets")


def reviewers_report() -> None:
    with tempfile.TemporaryDirectory() as folder:
        release = Path(folder, "release.csv")
        source = public_data("adult_train.csv")
        command = [*KARAKASA, "anonymize", source, "-o", release, "-k", 10]
        command += ["--target", "salary-class"]
        # The least of two runs leaves out compiling the kernels and listing the fonts.
        plain, _ = timed(lambda: run(command), 2)
        reported, _ = timed(lambda: run([*command, "--report", Path(folder, "report.html")]), 2)
        report("anonymize Adult, k=10", f"{plain:.1f} s, and {reported:.1f} s with --report")
        attack = run([*KARAKASA, "audit", release, "--original", source, "--json"])
        targets = json.loads(attack.output)["linkage"]["targets"]
        report("audit of that release with --original", f"{attack.seconds:.1f} s, {targets:,} rows")


CASES = [
    adult_against_pycanon,
    population_estimates,
    growth_with_rows,
    attack_growth,
    reviewers_report,
]
