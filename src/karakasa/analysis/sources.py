"""A table together with the manifest that says what was done to it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from karakasa.anonymity.release import Finished, Release, ReleaseManifest
from karakasa.errors import InputError
from karakasa.mining.features import mean_and_spread, numbers_or_days, unit_of
from karakasa.noise.design import NoiseManifest
from karakasa.noise.noisy_table import NoisyTable, noisy_kinds, open_noisy
from karakasa.tables.large.budget import Memory
from karakasa.tables.large.choosing import is_large
from karakasa.tables.manifest import manifest_fields, manifest_path
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.table import Kind, Table

# A numeric target with more values than this is a quantity, not a set of labels.
MOST_NUMERIC_LABELS = 20


@dataclass(frozen=True)
class Source:
    """A table that `is_protected` has a manifest, of a `release`, of noise or of another kind."""

    table: Table
    is_protected: bool = False
    release: ReleaseManifest | None = None
    noisy: NoisyTable | None = None


def open_source(data: Release | TableLike, *, kinds: Mapping[str, Kind] | None = None) -> Source:
    """Read a release, a noisy table, a path with any manifest beside it, or a plain table.

    `kinds` is for a plain table, as in `read_table`.
    """
    if isinstance(data, Release):
        return Source(Table(data.frame), is_protected=True, release=data.manifest)
    fields = manifest_fields(data) if isinstance(data, str | os.PathLike) else None
    if isinstance(data, NoisyTable) or (fields and fields.get("protection") == "noise"):
        noisy = open_noisy(data)
        return Source(noisy.noisy, is_protected=True, noisy=noisy)
    if fields is None:
        return Source(read_table(data, kinds=kinds))
    name, release = manifest_path(data), None
    if fields.get("protection") == "k-anonymity":
        release = ReleaseManifest.from_fields(fields, str(name))
    table = read_table(data, kinds=_kinds(release) if release else None)
    if fields.get("rows") != table.frame.height:
        mismatch = f"it is for {fields.get('rows')} rows, and the table has {table.frame.height}"
    else:
        mismatch = _mismatch(table, release) if release else ""
    if mismatch:
        raise _not_described(data, mismatch)
    return Source(table, is_protected=True, release=release)


def open_to_fit(
    data: Finished | TableLike,
    memory: Memory,
    kinds: Mapping[str, Kind] | None,
    counting: Counting | None,
) -> Source:
    """As `open_source`, but of a table that does not fit in `memory` only a sample is kept."""
    held = getattr(data, "manifest", None) if hasattr(data, "save") else None
    rows = getattr(data, "rows", None) if held else data
    if rows is None or not is_large(rows, memory):
        return open_source(data, kinds=kinds)
    from karakasa.analysis.large import read_sample

    if isinstance(data, str | os.PathLike):
        fields, name = manifest_fields(data), str(manifest_path(data))
    else:
        fields, name = held.model_dump(mode="json") if held else None, "The manifest"
    if not fields:
        return Source(read_sample(rows, memory, kinds, counting=counting)[0])
    if fields.get("protection") == "noise":
        noise = NoiseManifest.from_fields(fields, name)
        table, counts = read_sample(rows, memory, noisy_kinds(noise))
        sampled = NoisyTable(table, noise.model_copy(update={"rows": table.frame.height}))
        source = Source(table, is_protected=True, noisy=sampled)
    else:
        release = ReleaseManifest.from_fields(fields, name)
        table, counts = read_sample(rows, memory, _kinds(release), release.quasi)
        source = Source(table, is_protected=True, release=release)
    for what, count in counts.items():
        if fields.get(what) != count:
            mismatch = f"it is for {fields.get(what)} {what}, and the table has {count}"
            raise _not_described(data, mismatch)
    return source


def _kinds(release: ReleaseManifest) -> dict[str, Kind]:
    averaged = release.displacement.numbers if release.displacement else {}
    return {name: Kind.CATEGORY for name in release.quasi if name not in averaged}


def _not_described(data: TableLike, mismatch: str) -> InputError:
    return InputError(
        f"{manifest_path(data)} does not describe {data}: {mismatch}.",
        "Get both files again, or move the manifest away to treat the table as plain.",
    )


def is_quantity(table: Table, target: str) -> bool:
    """Whether a target calls for regression."""
    values = table.frame[target].drop_nulls()
    return values.dtype.is_numeric() and values.n_unique() > min(
        MOST_NUMERIC_LABELS, max(2, len(values) // 2)
    )


def fingerprints(frame: pl.DataFrame, columns: Iterable[str]) -> pl.Series:
    """A hash of each row's values in these columns, whose names are never read as patterns."""
    return pl.DataFrame([frame[name].alias(str(at)) for at, name in enumerate(columns)]).hash_rows()


def _mismatch(table: Table, release: ReleaseManifest) -> str:
    """How a table differs from the one that this manifest was written for, if it does."""
    frame = table.frame
    for name in (*release.quasi, *release.sensitive, *release.keep, release.target):
        if name is not None and name not in frame.columns:
            return f"the table has no column {name!r}"
    if release.labels is not None and set(release.labels.columns) != set(release.quasi):
        return "it does not explain the labels of every quasi-identifier"
    groups = fingerprints(frame, release.quasi).n_unique()
    if groups != release.groups:
        return f"it is for {release.groups} groups, and the table has {groups}"
    for name, movement in (release.displacement.numbers if release.displacement else {}).items():
        values = frame[name]
        if values.null_count() < len(values) and not (
            unit_of(values.dtype) and movement.fits(mean_and_spread(numbers_or_days(values))[1])
        ):
            return f"column {name!r} has other values"
    return ""
