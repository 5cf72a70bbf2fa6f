"""Large tables: memory, growth, loss against the in-memory method, and a second worker."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import KARAKASA, Run, report, run
from tests.scale.clusters import Cluster

MILLION = 1_000_000


@contextmanager
def _gaussian(millions: int) -> Iterator[Path]:
    """A folder of Parquet files. Ten independent columns are the worst case for cutting."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "source")
        source.mkdir()
        for number in range(millions):
            rows = np.random.default_rng(number).normal(size=(MILLION, 10)).round(4)
            pl.DataFrame(rows).write_parquet(source / f"{number:02}.parquet", compression="lz4")
        yield source


def _anonymize(source: Path, what: str, *options: object) -> tuple[Run, float]:
    output = source.with_name("release.parquet")
    done = run([*KARAKASA, "anonymize", source, "-o", output, "--json", *options])
    loss = float(np.mean(list(json.loads(done.output)["column_loss"].values())))
    figures = f"{done.seconds:.1f} s ({done.cpu_seconds:.0f} CPU), {done.peak_bytes / 1e9:.2f} GB"
    report(what, f"{figures}, loss {loss:.5f}")
    return done, loss


def growth() -> None:
    runs = []
    for millions in 2, 20:
        with _gaussian(millions) as source:
            runs.append(_anonymize(source, f"{millions}M x 10 in 2GB", "--memory", "2GB")[0])
    ratio, peak = runs[1].seconds / runs[0].seconds, runs[1].peak_bytes / 1e9
    report("20M over 2M", f"{ratio:.1f} times as long", ratio <= 12)
    report("peak at 20M", f"{peak:.2f} GB", peak < 2.5)


def loss() -> None:
    with _gaussian(2) as source, tempfile.TemporaryDirectory() as folder:
        for method in "cluster", "generalize":
            options = "--method", method
            _, whole = _anonymize(source, f"{method} in memory", *options, "--memory", "100GB")
            done, streamed = _anonymize(source, f"{method} in 675MB", *options, "--memory", "675MB")
            report("peak", f"{done.peak_bytes / 675e6:.0%} of the budget", done.peak_bytes <= 675e6)
            (own := Path(folder, method)).mkdir()
            with Cluster(own) as cluster:
                on_dask = *options, "--cluster", cluster.address
                _, spread = _anonymize(source, f"{method} on two workers", *on_dask)
            for where, lost in ("streamed", streamed), ("on the cluster", spread):
                report(f"extra loss {where}", f"{lost / whole - 1:+.1%}", lost <= 1.05 * whole)


def workers() -> None:
    seconds = []
    with _gaussian(2) as source, tempfile.TemporaryDirectory() as folder:
        warm_up = source.with_name("warm-up.parquet")
        pl.read_parquet(source / "00.parquet").head(3000).write_parquet(warm_up)
        with Cluster(Path(folder), workers=0) as cluster:
            for count in 1, 2:
                cluster.add_workers(1)
                options = "--cluster", cluster.address
                output = source.with_name("warm.csv")
                run([*KARAKASA, "anonymize", warm_up, "-o", output, "--memory", "1MB", *options])
                before = cluster.traffic()
                seconds.append(_anonymize(source, f"{count} worker(s)", *options)[0].seconds)
            report("between workers", f"{(cluster.traffic() - before) / 1e6:.0f} MB")
    report(
        "two workers",
        f"{seconds[0] / seconds[1]:.2f} times as fast",
        seconds[0] >= 1.6 * seconds[1],
    )


CASES = [growth, loss, workers]
