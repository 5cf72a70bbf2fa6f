"""Making a noisy table: from true rows, or from records that respondents noised themselves."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa import progress
from karakasa.errors import InputError
from karakasa.files import PathLike
from karakasa.noise.design import STAMP_COLUMN, NoiseManifest, design, stamp
from karakasa.noise.exposure import measure_exposure
from karakasa.noise.noisy_table import NoisyTable
from karakasa.noise.reports import make_batch, read_reports, sorted_rows
from karakasa.randomness.integers import Entropy
from karakasa.tables.encoding import out_of_range
from karakasa.tables.large.budget import Memory
from karakasa.tables.large.choosing import is_large
from karakasa.tables.one_row_each import Counting, Rows
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.schema import Schema, SchemaLike, read_schema
from karakasa.tables.table import Names, Table, fold

if TYPE_CHECKING:
    from karakasa.noise.large import LargeNoisyTable


def apply(
    data: TableLike,
    *,
    schema: SchemaLike,
    epsilon: float | None = None,
    gaussian: float | None = None,
    uniform: float | None = None,
    keep: Names = None,
    person: str | None = None,
    count_rows: bool = False,
    memory: Memory = None,
) -> "NoisyTable | LargeNoisyTable":
    """Randomize the schema's columns, pass on those in `keep`, and drop the rest.

    `epsilon` is one row's whole budget of local differential privacy. `gaussian` and `uniform` are
    Agrawal and Srikant's percentages, which promise little or nothing. A table in which a person
    repeats is refused, unless `person` keeps one row for each or `count_rows` protects rows only.
    A file that does not fit in `memory` is worked on in parts.
    """
    strength = {"epsilon": epsilon, "gaussian": gaussian, "uniform": uniform}
    if is_large(data, memory):
        from karakasa.noise.large import noise_large
        from karakasa.tables.large.table import open_large

        declared, counting = read_schema(schema), Counting(person, count_rows)
        table = open_large(data, memory, kinds=declared.kinds, here=True)
        manifest = _design(declared, table.head, keep, strength)
        return noise_large(table, declared, manifest, counting, _file(schema))
    return _noise(data, schema, strength, keep, Counting(person, count_rows), os.urandom)


def simulate(
    data: TableLike,
    *,
    schema: SchemaLike,
    seed: int,
    epsilon: float | None = None,
    gaussian: float | None = None,
    uniform: float | None = None,
    keep: Names = None,
    person: str | None = None,
    count_rows: bool = False,
) -> NoisyTable:
    """`apply` with repeatable noise, for experiments. Whoever has the seed can undo it."""
    if seed < 0:
        raise InputError(f"--seed must not be negative, and is {seed}.")
    strength = {"epsilon": epsilon, "gaussian": gaussian, "uniform": uniform}
    entropy = np.random.default_rng(seed).bytes
    noisy = _noise(data, schema, strength, keep, Counting(person, count_rows), entropy)
    return replace(noisy, manifest=noisy.manifest.model_copy(update={"simulation": True}))


def collect(
    reports: Sequence[Mapping[str, object]] | TableLike,
    *,
    schema: SchemaLike,
    epsilon: float,
    person: str | None = None,
    count_rows: bool = False,
) -> NoisyTable:
    """A noisy table of the records that `randomize` gave, under the same schema and `epsilon`."""
    declared = read_schema(schema)
    manifest = design(declared, epsilon=epsilon)
    if isinstance(reports, list | tuple):
        reports = pl.DataFrame(reports, infer_schema_length=None, strict=False)
    table = _unstamped(read_table(reports, kinds=declared.kinds), stamp(declared, epsilon))
    given = {n: read_reports(table.frame[table.find(n)], c) for n, c in manifest.columns.items()}
    chosen = Counting(person, count_rows).rows(table, declared.columns)
    return _finish(given, chosen, manifest, table, schema)


def _unstamped(table: Table, expected: str) -> Table:
    """A true category looks just like a report of one, so only the stamp tells them apart."""
    if STAMP_COLUMN not in table.frame.columns:
        raise InputError(
            f"These rows have no column {STAMP_COLUMN!r}, so they may be true answers.",
            "Keep every field that `randomize` gives. For true rows, use `noise apply`.",
        )
    wrong = table.frame[STAMP_COLUMN].cast(pl.String).ne_missing(expected)
    if wrong.any():
        raise InputError(
            f"Row {wrong.arg_true()[0] + 1:,} was not randomized under this schema and --epsilon.",
            "Give those that the respondents used.",
        )
    return replace(table, frame=table.frame.drop(STAMP_COLUMN))


def _noise(
    data: TableLike,
    schema: SchemaLike,
    strength: dict[str, float | None],
    keep: Names,
    counting: Counting,
    entropy: Entropy,
) -> NoisyTable:
    declared = read_schema(schema)
    table = read_table(data, kinds=declared.kinds)
    manifest = _design(declared, table, keep, strength)
    chosen = counting.rows(table, declared.columns, entropy)
    with progress.task("Adding noise"):
        noisy = _finish(make_batch(table, manifest, entropy), chosen, manifest, table, schema)
        exposure = measure_exposure(table.frame[chosen], manifest, entropy)
        notes = (*noisy.notes, *out_of_range(table, declared.select(manifest.columns)))
        return replace(noisy, exposure=exposure, notes=notes)


def _design(
    declared: Schema, table: Table, keep: Names, strength: dict[str, float | None]
) -> NoiseManifest:
    spellings = {fold(name): name for name in declared.columns}
    kept = [spellings.get(fold(name), name) for name in table.find_all(keep)]
    return design(declared, keep=kept, **strength)


def _file(schema: SchemaLike) -> PathLike | None:
    return schema if isinstance(schema, str | os.PathLike) else None


def _finish(
    reports: Mapping[str, NDArray[Any]],
    chosen: Rows,
    manifest: NoiseManifest,
    source: Table,
    schema: SchemaLike,
) -> NoisyTable:
    kept = {name: source.frame[source.find(name)][chosen] for name in manifest.kept}
    frame = sorted_rows({name: made[chosen] for name, made in reports.items()}, kept, manifest)
    used = {source.find(name) for name in frame.columns}
    return NoisyTable(
        Table(frame, container=source.container),
        manifest.model_copy(update={"rows": frame.height}),
        dropped=tuple(name for name in source.frame.columns if name not in used),
        inputs=(source.path, _file(schema)),
        notes=source.notes,  # apart from the table, whose notes go into mined results
    )
