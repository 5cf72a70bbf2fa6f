"""Local noise and the private classifier, beside multi-freq-ldpy, diffprivlib and OpenDP."""

import json
import math
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import karakasa
from benchmarks.harness import pip_peer, report, run, timed
from karakasa.randomness.integers import discrete_laplace
from karakasa.studies import noisy_trees

REPORTS, VALUES = 1_000_000, 32
LDPY = """
import json, sys, time
import numpy as np
from multi_freq_ldpy.pure_frequency_oracles.GRR import GRR_Client, GRR_Aggregator_MI
from multi_freq_ldpy.pure_frequency_oracles.UE import UE_Client, UE_Aggregator_MI
answers, k = np.load(sys.argv[1]).tolist(), int(sys.argv[2])
jobs = [
    lambda xs: UE_Aggregator_MI([UE_Client(x, k, 1.0, True) for x in xs], 1.0, True),
    lambda xs: GRR_Aggregator_MI([GRR_Client(x, k, 3.0) for x in xs], k, 3.0),
]
times = []
for job in jobs:
    job(answers[:100])  # compiles
    start = time.perf_counter()
    job(answers)
    times.append(time.perf_counter() - start)
print(json.dumps(times))
"""
DIFFPRIVLIB = """
import sys
import numpy as np
from diffprivlib.models import LogisticRegression
data = np.load(sys.argv[1])
X, y = data["X"], data["y"]
X = (2 * (X - X.min(0)) / (X.max(0) - X.min(0)) - 1) / X.shape[1] ** 0.5
scores = []
for order in data["orders"]:
    train, test = np.split(order, [len(y) * 4 // 5])
    model = LogisticRegression(epsilon=1, data_norm=1).fit(X[train], y[train])
    scores.append(model.score(X[test], y[test]))
print(np.mean(scores))
"""
OPENDP = """
import time
import opendp.prelude as dp
dp.enable_features("contrib")
noise = dp.m.make_laplace(dp.vector_domain(dp.atom_domain(T=int)), dp.l1_distance(T=int), 2.0)
start = time.perf_counter()
noise([0] * 100_000)
print(time.perf_counter() - start)
"""


def frequencies():
    weights = np.linspace(1, 3, VALUES)
    answers = np.random.default_rng(0).choice(VALUES, REPORTS, p=weights / weights.sum())
    truth, frame = np.bincount(answers) / REPORTS, pl.DataFrame({"answer": answers})
    schema = {"columns": {"answer": {"values": list(range(VALUES))}}}
    errors = []

    def make_and_estimate(epsilon):
        noisy = karakasa.noise.apply(frame, schema=schema, epsilon=epsilon)
        shares = karakasa.noise.estimate(noisy, "answer").shares.values()
        errors.append(np.mean((np.array([share.value for share in shares]) - truth) ** 2))

    # At epsilon 1 we choose unary encoding; at 3, randomized response.
    our_response, _ = timed(lambda: make_and_estimate(3), repeats=10)
    errors.clear()
    our_unary, _ = timed(lambda: make_and_estimate(1), repeats=30)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "answers.npy"), answers)
        python = pip_peer("multi-freq-ldpy", "multi-freq-ldpy")
        unary, response = json.loads(run([python, "-c", LDPY, path, VALUES]).output)
    for name, ours, theirs in (
        ("unary encoding, epsilon 1", our_unary, unary),
        ("unary encoding, against the peer's randomized response", our_unary, response),
        ("randomized response, epsilon 3", our_response, response),
    ):
        figures = f"{ours:.3f} s, multi-freq-ldpy {theirs:.2f} s: {theirs / ours:.1f}x"
        report(f"1M reports by {name}", figures, theirs >= 4 * ours)
    theory = (4 * math.e / (math.e - 1) ** 2 + 1 / VALUES) / REPORTS
    ratio = math.sqrt(np.mean(errors) / theory)
    report("root mean squared error", f"{ratio:.2f} of unary encoding's in theory", ratio <= 1.1)


def private_classifier():
    from sklearn.datasets import load_breast_cancer

    rows, labels = load_breast_cancer(return_X_y=True)
    frame = pl.DataFrame(rows)
    columns = {cells.name: {"range": [cells.min(), cells.max()]} for cells in frame}
    schema = {"columns": columns | {"label": {"values": [0, 1]}}}
    frame, random = frame.with_columns(label=labels), np.random.default_rng(0)
    orders, scores = [random.permutation(len(labels)) for _ in range(200)], []
    for order in orders:
        train, test = np.split(order, [len(labels) * 4 // 5])
        model = karakasa.train(frame[train], target="label", schema=schema, epsilon=1)
        scores.append((model.predict(frame[test]) == labels[test]).mean())
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "wdbc.npz"), X=rows, y=labels, orders=orders)
        python = pip_peer("diffprivlib", "diffprivlib==0.6.6", "scikit-learn==1.6.*")
        theirs = float(run([python, "-c", DIFFPRIVLIB, path]).output)
    ours = np.mean(scores)
    report(
        "wdbc at epsilon 1, 200 splits",
        f"{ours:.1%} ± {np.std(scores) / len(scores) ** 0.5:.1%}, diffprivlib {theirs:.1%}",
        ours > max(theirs, 0.917),
    )


def laplace():
    ours, _ = timed(lambda: discrete_laplace(2, 100_000))
    theirs = float(run([pip_peer("opendp", "opendp"), "-c", OPENDP]).output)
    figures = f"{ours:.3f} s, OpenDP {theirs:.2f} s: {theirs / ours:.0f}x"
    report("100,000 discrete Laplace draws", figures, theirs >= 2 * ours)


def trees():
    seeds, noises = range(5), list(noisy_trees.NOISES)
    by_class = noisy_trees.run(seeds=seeds, noises=noises[:1], methods=["byclass"])["accuracy"]
    met = (by_class >= pl.Series([0.94, 0.80, 0.85, 0.91, 0.90])).all()
    report(f"byclass, {noises[0]}", _percentages(by_class), met)
    for noise, target in zip(noises, (0.92, 0.875, 0.90), strict=True):
        accuracies = noisy_trees.run(seeds=seeds, noises=[noise], methods=["mixture"])["accuracy"]
        report(f"mixture, {noise}", _percentages(accuracies), accuracies.mean() >= target)


def _percentages(accuracies):
    return " / ".join(f"{100 * a:.1f}" for a in accuracies) + f", mean {accuracies.mean():.1%}"


CASES = [frequencies, private_classifier, laplace, trees]
