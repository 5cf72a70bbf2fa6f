"""`noise apply` for a table in parts. Each row's noise is its own, so parts are independent."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from karakasa.files import PathLike
from karakasa.noise.design import NoiseManifest
from karakasa.noise.exposure import Exposure, measure_exposure
from karakasa.noise.reports import noise_batch
from karakasa.tables.encoding import out_of_range
from karakasa.tables.large.one_row_each import counted_rows
from karakasa.tables.large.parts import Frame
from karakasa.tables.large.passes import add_up
from karakasa.tables.large.table import LargeTable
from karakasa.tables.large.writing import LargeRows
from karakasa.tables.manifest import write_with_manifest
from karakasa.tables.one_row_each import Counting
from karakasa.tables.schema import Schema
from karakasa.tables.table import Table

EXPOSURE_ROWS = 50_000


@dataclass(frozen=True, repr=False)
class LargeNoisyTable:
    """As `NoisyTable`, with its rows on disk for as long as it lives."""

    rows: LargeRows
    manifest: NoiseManifest
    exposure: Mapping[str, Exposure]
    dropped: tuple[str, ...]
    inputs: tuple[PathLike | None, ...]
    notes: tuple[str, ...]

    @property
    def table(self) -> Any:
        """The noisy rows: a Polars LazyFrame for a file, and else the kind that came in."""
        return self.rows.like_source()

    @property
    def frame(self) -> pl.DataFrame:
        """All rows, brought into memory whatever the budget."""
        return self.rows.collect()

    def save(self, path: PathLike) -> Path:
        """Write the table and its manifest: both, or neither."""
        return write_with_manifest(self.rows, self.manifest, path, self.inputs)


def noise_large(
    table: LargeTable,
    declared: Schema,
    manifest: NoiseManifest,
    counting: Counting,
    schema_file: PathLike | None,
) -> LargeNoisyTable:
    """The noise is drawn once and stored. Then the rows are sorted, as in memory."""
    names, noised = [*manifest.columns, *manifest.kept], declared.select(manifest.columns)
    used = {table.head.find(name) for name in names}

    def noise(frame: Frame) -> Frame:
        return noise_batch(Table(frame), manifest)

    noisy = counted_rows(table, counting, declared.columns, noise).sorted(names, nulls_last=False)
    exposure = table.parts.sample(EXPOSURE_ROWS).whole(
        lambda frame: measure_exposure(frame, manifest)
    )
    clamped = table.parts.each(lambda frame: out_of_range(Table(frame), noised))
    return LargeNoisyTable(
        LargeRows(noisy, table.without_rows()),
        manifest.model_copy(update={"rows": noisy.rows}),
        exposure,
        dropped=tuple(name for name in table.head.frame.columns if name not in used),
        inputs=(table.head.path, schema_file),
        notes=(*table.head.notes, *add_up(note for part in clamped for note in part), table.note),
    )
