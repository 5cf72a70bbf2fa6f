"""The file beside a protected table that says what was done to it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from karakasa.files import PathLike
from karakasa.formats import Document, read_fields

if TYPE_CHECKING:
    import polars as pl

    from karakasa.tables.write import ManyRows


class Manifest(Document):
    """What every manifest holds. Each protection adds its own fields, none about any one person."""

    noun: ClassVar[str] = "manifest"

    protection: str
    rows: int


def manifest_path(table: PathLike) -> Path:
    """Where the manifest of the table at this path belongs."""
    return Path(f"{os.fspath(table)}.manifest.json")


def write_with_manifest(
    rows: "pl.DataFrame | ManyRows",
    manifest: Manifest,
    path: PathLike,
    inputs: Iterable[PathLike | None],
) -> Path:
    """Write a protected table and its manifest: both, or neither."""
    from karakasa.tables.write import write_table  # reading a manifest needs no Polars

    write_table(rows, path, inputs=inputs, beside={manifest_path(path): manifest.to_text()})
    return Path(path)


def manifest_fields(table: PathLike) -> dict[str, Any] | None:
    """The unvalidated manifest beside a table, or None if the table has none."""
    path = manifest_path(table)
    return read_fields(path, Manifest.noun) if path.exists() else None
