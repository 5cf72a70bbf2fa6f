"""Microaggregation: speed against sdcMicro, and loss against published figures."""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import sdcmicro
from benchmarks.harness import public_data, report, run, timed
from karakasa import microaggregate
from karakasa.anonymity.grouping import form_groups
from karakasa.anonymity.points import embed, fit_axes
from karakasa.anonymity.promise import Promise, Secret, Subjects
from tests.grouping.oracle import loss

SIZES = (3, 5, 10)
PUBLISHED_MDAV = {
    "census": (5.692, 9.088, 14.156),
    "tarragona": (16.933, 22.462, 33.193),
    "eia": (0.483, 1.667, 3.840),
}
# For EIA, IMHM (Mortazavi, Jalili and Gohargazi 2013). For the others, a plain annealer did better.
TO_BEAT = {
    "census": (4.789, 7.361, 11.465),
    "tarragona": (14.731, 20.201, 30.151),
    "eia": (0.375, 0.758, 2.179),
}

MILLION = """
import time
from benchmarks.sdcmicro import gaussian
from karakasa import microaggregate
from tests.grouping.oracle import loss
points = gaussian(1_000_000)
start = time.perf_counter()
groups = microaggregate(points, 5)
print(time.perf_counter() - start, loss(points, groups))
"""


def reference_table(path: Path) -> np.ndarray:
    return sdcmicro.standardized(pl.read_csv(path, infer_schema_length=None).to_numpy() * 1.0)


def labelled(labels: np.ndarray) -> Subjects:
    codes = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    return Subjects(len(codes), None, (Secret("label", codes, codes, ordered=False),))


def thirty_thousand() -> None:
    peer, points = sdcmicro.yardstick(), sdcmicro.gaussian(30_000)
    report("sdcMicro", f"{peer.seconds:.2f} s ({peer.cpu_seconds:.2f} CPU), loss {peer.loss:.2f}")
    for method in ("cluster", "mdav", "oka"):
        seconds, groups = timed(lambda method=method: microaggregate(points, 5, method))
        ratio, lost = peer.seconds / seconds, loss(points, groups)
        met = ratio >= 20 and lost < peer.loss if method == "cluster" else None
        report(method, f"{seconds:.2f} s, {ratio:.1f}x, loss {lost:.2f}", met)


def million() -> None:
    microaggregate(sdcmicro.gaussian(10_000), 5)  # so that compiling is not timed
    process = run([sys.executable, "-c", MILLION])
    seconds, lost = map(float, process.output.split())
    ratio, gigabytes = seconds / sdcmicro.yardstick().seconds, process.peak_bytes / 1e9
    report(
        "1,000,000 x 10",
        f"{seconds:.1f} s ({process.cpu_seconds:.1f} CPU), {ratio:.2f} of sdcMicro's time for"
        f" 30,000, loss {lost:.2f}, {gigabytes:.2f} GB",
        ratio < 2 and lost <= 8.2 and gigabytes < 1.5,
    )


def small_groups() -> None:
    """Where MDAV is hardest to beat."""
    for columns in (2, 5, 10, 30):
        points = sdcmicro.gaussian(30_000, columns)
        for k in (2, 3):
            seconds, groups = timed(partial(microaggregate, points, k), 1)
            theirs, reference = timed(partial(microaggregate, points, k, "mdav"), 1)
            lost, mdav = loss(points, groups), loss(points, reference)
            figures = f"loss {lost:.4g} in {seconds:.2f} s, mdav {mdav:.4g} in {theirs:.2f} s"
            report(f"{columns} columns, k = {k}", figures, lost < mdav)


def growth() -> None:
    """CPU time for four times the rows. Linear would be 4x, and quadratic 16x."""
    rows, rng = 160_000, np.random.default_rng(0)
    cloud, five, diverse = sdcmicro.gaussian(rows), Promise(k=5), Promise(k=5, l=2)
    no_secret, draw = np.zeros(rows), rng.random(rows)
    cases = {
        "Gaussian": (cloud, five, no_secret),
        "heavy tails": (rng.standard_cauchy((rows, 10)), five, no_secret),
        "half the rows equal": (cloud * (draw < 0.5)[:, None], five, no_secret),
        "100 columns": (sdcmicro.gaussian(rows, 100), five, no_secret),
        "k = 100": (cloud, Promise(k=100), no_secret),
        "l = 2, a 1% value": (cloud, diverse, draw < 0.01),
        "l = 2, a value of 4 rows": (cloud, diverse, np.arange(rows) < 4),
        "t = 0.1": (cloud, Promise(k=5, t=0.1), cloud[:, 0] > draw),
    }
    form_groups(cloud[:10_000], diverse, labelled(draw[:10_000] < 0.1))
    for name, (points, promise, labels) in cases.items():
        times = []
        for count in (rows // 4, rows):
            start = time.process_time()
            form_groups(points[:count], promise, labelled(labels[:count]))
            times.append(time.process_time() - start)
        ratio = times[1] / times[0]
        report(name, f"{times[0]:.2f} to {times[1]:.2f} CPU s, {ratio:.1f}x", ratio < 6.5)


def reference_losses() -> None:
    for name, published in PUBLISHED_MDAV.items():
        points = reference_table(public_data(f"{name}.csv"))
        for k, figure in zip(SIZES, published, strict=True):
            mdav, oka = (loss(points, microaggregate(points, k, m)) for m in ("mdav", "oka"))
            seconds, groups = timed(lambda k=k, points=points: microaggregate(points, k), 1)
            lost = loss(points, groups)
            report(
                f"{name}, k = {k}",
                f"oka {oka:.3f}, mdav {mdav:.3f}, cluster {lost:.3f}"
                f" ({1 - lost / mdav:.1%} less) in {seconds:.2f} s",
                abs(mdav / figure - 1) <= 0.005 and lost <= 0.92 * mdav,
            )


def best_effort() -> None:
    for name, figures in TO_BEAT.items():
        points = reference_table(public_data(f"{name}.csv"))
        for k, figure in zip(SIZES, figures, strict=True):
            wall, cpu = time.perf_counter(), time.process_time()
            lost = loss(points, microaggregate(points, k, effort="best"))
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            report(
                f"{name}, k = {k}",
                f"{lost:.3f} against {figure}, in {wall:.1f} s ({cpu:.1f} CPU)",
                round(lost, 3) <= figure and wall <= 30,
            )


def adult() -> None:
    table = pl.read_csv(public_data("adult_train.csv"))
    quasi, subjects = table.drop("salary-class"), labelled(table["salary-class"].to_numpy())
    points = embed(quasi, fit_axes(quasi, None, 10))
    form_groups(points[:10_000], Promise(k=10, l=2), labelled(np.arange(10_000) % 5 == 0))
    for name, asked in {"l = 1": {}, "l = 2": {"l": 2}, "t = 0.1": {"t": 0.1}}.items():
        for method in ("cluster", "mdav", "oka"):
            wall, cpu = time.perf_counter(), time.process_time()
            groups = form_groups(points, Promise(k=10, **asked), subjects, method=method)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            lost = loss(points.astype(float), groups)
            report(f"k = 10, {name}, {method}", f"loss {lost:.2f} in {wall:.1f} s ({cpu:.1f} CPU)")


CASES = [thirty_thousand, million, small_groups, growth, reference_losses, best_effort, adult]
