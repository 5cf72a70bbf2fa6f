"""A noisy table with the manifest that lets a miner correct for the noise."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from karakasa.errors import InputError
from karakasa.files import PathLike
from karakasa.noise.design import NoiseManifest
from karakasa.noise.exposure import Exposure
from karakasa.tables.manifest import manifest_path, write_with_manifest
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.schema import text_kinds
from karakasa.tables.table import Kind, Table


@dataclass(frozen=True, repr=False)
class NoisyTable:
    """Share `table` and `manifest`. `exposure` and `notes` are of the true rows, and not saved."""

    noisy: Table
    manifest: NoiseManifest
    exposure: Mapping[str, Exposure] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()
    inputs: tuple[PathLike | None, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        privacy = "no privacy" if self.manifest.simulation else f"ε={self.manifest.epsilon:.3g}"
        return f"<NoisyTable: {self.manifest.rows} rows, {privacy}>"

    @property
    def frame(self) -> pl.DataFrame:
        return self.noisy.frame

    @property
    def table(self) -> Any:
        """The noisy rows, as the kind of table that came in."""
        return self.noisy.like_source(self.frame)

    def save(self, path: PathLike) -> Path:
        """Write the table and its manifest: both, or neither."""
        return write_with_manifest(self.frame, self.manifest, path, self.inputs)


def noisy_kinds(manifest: NoiseManifest) -> Mapping[str, Kind]:
    """How to read the columns of a noisy table."""
    declared = {name: column.declared for name, column in manifest.columns.items()}
    return text_kinds(manifest.kept | declared)


def open_noisy(data: NoisyTable | TableLike) -> NoisyTable:
    """A `NoisyTable`, or the path of one that was saved."""
    if isinstance(data, NoisyTable):
        return data
    if not isinstance(data, str | os.PathLike) or not manifest_path(data).exists():
        read_table(data)  # a missing table is the likelier cause
        raise InputError(
            "This table has no manifest beside it, so its noise is unknown.",
            "Keep NAME.manifest.json next to the table that `noise apply` wrote.",
        )
    manifest = NoiseManifest.load(manifest_path(data))
    table = read_table(data, kinds=noisy_kinds(manifest))
    if manifest.rows != table.frame.height:
        raise InputError(
            f"{manifest_path(data)} is for {manifest.rows:,} rows, and the table has "
            f"{table.frame.height:,}.",
            "Get both files again.",
        )
    return NoisyTable(table, manifest)
