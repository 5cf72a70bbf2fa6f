"""The ways out for a large table: to a file, or back to the caller."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from karakasa.errors import OutputError
from karakasa.tables.large.choosing import check_large_format
from karakasa.tables.large.parts import Frame, Parts, pack, shown
from karakasa.tables.large.passes import written
from karakasa.tables.large.table import LargeTable
from karakasa.tables.table import Table
from karakasa.tables.write import write_batches


@dataclass(frozen=True)
class LargeRows:
    """Rows that were made from `source`, in their final order. `write_table` accepts them."""

    parts: Parts
    source: LargeTable

    @property
    def height(self) -> int:
        return self.parts.rows

    @property
    def columns(self) -> list[str]:
        return next(self.parts.only(0).each(lambda frame: frame.columns))

    def write_to(self, draft: Path, suffix: str) -> None:
        """Writing takes long, so a draft that a crash leaves behind is readable by nobody else."""
        check_large_format(f"table{suffix}")
        mode = draft.stat().st_mode
        draft.chmod(0o600)
        if self.parts.engine.remote:
            self._write_on_workers(draft.absolute(), suffix)
        else:
            with draft.open("wb") as stream:
                write_batches(self.parts.frames(), stream, suffix)
        draft.chmod(mode)

    def _write_on_workers(self, draft: Path, suffix: str) -> None:
        """Each worker leaves its parts in a private folder, and one of them joins these up."""
        parts, load = self.parts, self.parts.load
        folder = Path(tempfile.mkdtemp(".partial", ".karakasa-", draft.parent))
        files = [folder / str(number) for number in range(len(parts))]

        def leave(number: int, inputs: list[Any]) -> None:
            if not folder.is_dir():
                raise OutputError(
                    f"A worker cannot see the folder {draft.parent}.",
                    "Write to a file system that every worker has at the same path.",
                )
            files[number].write_bytes(pack(load(inputs)))

        def join(_number: int, _inputs: list[Any]) -> None:
            # Under a name of its own, in case a worker that was given up for dead still writes.
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as stream:
                write_batches((pl.read_ipc(file.read_bytes()) for file in files), stream, suffix)
            Path(stream.name).replace(draft)

        try:
            list(shown(parts.engine.run(leave, parts.inputs), "Writing", len(parts)))
            list(shown(parts.engine.run(join, [[]]), "Writing", 1))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def as_large_table(self, keep_written: bool) -> LargeTable:
        """For `open_large`: these rows, which need no reading."""
        empty = next(self.parts.only(0).each(Frame.clear))
        copies = [pl.col(name).alias(written(name)) for name in empty.columns if keep_written]
        parts = self.parts.map(lambda frame: frame.with_columns(copies))
        return replace(self.source, parts=parts, head=Table(empty))

    def collect(self) -> Frame:
        """All rows, brought into this process's memory whatever the budget."""
        return pl.concat(self.parts.frames())

    def like_source(self) -> Any:
        """A Dask DataFrame for a Dask DataFrame, a LazyFrame for a file, and else the same kind."""
        head, parts = self.source.head, self.parts
        if head.path is None and not self.source.is_dask:
            return head.like_source(self.collect())
        empty = next(parts.only(0).each(lambda frame: frame.clear()))
        if self.source.is_dask:
            return self._as_dask(empty)

        def batches(
            columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, _size: object
        ) -> Iterator[Frame]:
            for frame in parts.frames():
                frame = frame if rows is None else frame.head(rows)
                rows = None if rows is None else rows - frame.height
                frame = frame if predicate is None else frame.filter(predicate)
                yield frame if columns is None else frame.select(columns)
                if rows == 0:
                    break

        return register_io_source(batches, schema=empty.schema)

    def _as_dask(self, empty: Frame) -> Any:
        import dask
        import dask.dataframe

        parts, load, types = self.parts, self.parts.load, self.source.head.source_types
        labels = {name: one.label for name, one in types.items() if one.label is not None}

        def as_pandas(frame: Frame) -> Any:
            # Arrow's types are the same in every partition, whichever of them hold blanks.
            return frame.to_pandas(use_pyarrow_extension_array=True).rename(columns=labels)

        def partition(*inputs: Any) -> Any:
            return as_pandas(load(list(inputs)))

        def from_disk(number: int) -> Any:
            return next(parts.only(number).each(as_pandas))

        if parts.engine.remote:
            delayed = [dask.delayed(partition)(*inputs) for inputs in parts.inputs]
        else:
            delayed = [dask.delayed(from_disk)(number) for number in range(len(parts))]
        return dask.dataframe.from_delayed(delayed, as_pandas(empty))
