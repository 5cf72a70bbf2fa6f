"""A plain table, a release or a noisy table, made ready for the miners."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from karakasa import progress
from karakasa.analysis.drawn_values import draw_values, with_prefixes
from karakasa.analysis.rare_values import safe_bins, without_rare
from karakasa.analysis.sources import Source, open_source
from karakasa.anonymity.generalization.meanings import ColumnMeanings
from karakasa.errors import InputError
from karakasa.mining.tree_counts import People
from karakasa.noise.channels import Channel, clear_channel, noisy_channel
from karakasa.tables.encoding import DAYS_A_YEAR, Floats, as_numbers, infer_column, out_of_range
from karakasa.tables.identifiers import Finding, Identifier, recognise
from karakasa.tables.people import Key, find_person
from karakasa.tables.read import TableLike
from karakasa.tables.schema import MAX_COLUMNS, Categories, Numbers, Schema, SchemaLike, read_schema
from karakasa.tables.table import Names, Table, fold

_LARGEST = 1e70


class MinedTable:
    """Chooses and declares columns, and gathers `notes` on what it decided."""

    def __init__(self, source: Source, schema: Schema | None) -> None:
        self.table, self.release, self.noisy = source.table, source.release, source.noisy
        self.notes = list(source.table.notes)
        self._schema = schema
        self._findings: dict[str, Finding | None] = {}
        given = {fold(name): column for name, column in (schema.columns if schema else {}).items()}
        if self.noisy:
            manifest = self.noisy.manifest
            self.notes += manifest.warnings
            given = {fold(name): c for name, c in manifest.kept.items() if c is not None} | given
            for name, column in manifest.columns.items():
                if given.setdefault(fold(name), column.declared) != column.declared:
                    raise InputError(
                        f"The schema declares {name!r} otherwise than when its noise was added.",
                        "Leave out --schema: the manifest holds it.",
                    )
        # Declared columns, by the names that the table gives them.
        self._declared = {n: given[fold(n)] for n in self.table.frame.columns if fold(n) in given}

    @classmethod
    def open(cls, data: TableLike, schema: SchemaLike | None) -> "MinedTable":
        declared = None if schema is None else read_schema(schema)
        return cls(open_source(data, kinds=declared.kinds if declared else None), declared)

    def choose(self, columns: Names, *, besides: str | None = None) -> list[str]:
        """The columns named; or else the schema's; or else all that identify nobody."""
        if self._schema and not self.noisy:
            names = self.table.find_all(self._schema.select(columns).columns)
        elif columns is not None:
            names = self.table.find_all(columns)
        else:
            reasons = {c.name: self._unfit(c) for c in self.table.frame if c.name != besides}
            names = [name for name, reason in reasons.items() if not reason]
            if unused := [f"{name} ({reason})" for name, reason in reasons.items() if reason]:
                self.notes.append(f"Not used: {', '.join(unused)}.")
        names = [name for name in names if name != besides]
        if not 0 < len(names) <= MAX_COLUMNS:
            raise InputError(
                f"There are {len(names):,} columns to mine; 1 to {MAX_COLUMNS:,} are allowed.",
                " ".join([*self.notes[-1:], "Name the columns with --columns, or in a schema."]),
            )
        return names

    def _unfit(self, cells: pl.Series) -> str:
        if cells.name in self._declared or (self.release and cells.name in self.release.quasi):
            return ""
        if self.release and cells.name == self.release.pseudonym:
            return "pseudonym"
        if cells.null_count() == len(cells):
            return "empty"
        finding = self._finding(cells)
        return str(finding.kind) if finding and finding.direct else ""

    def _finding(self, cells: pl.Series) -> Finding | None:
        if cells.name not in self._findings and cells.dtype != pl.Boolean:
            self._findings[cells.name] = recognise(cells.name, cells)
        return self._findings.get(cells.name)

    def person_key(self, besides: str | None = None) -> Key:
        """The columns that say whose a row is, if a person repeats. A declared one never does."""
        if self.release:
            return (self.release.pseudonym,) if self.release.pseudonym else ()
        others = (c for c in self.table.frame if c.name != besides and not self.is_declared(c.name))
        findings = {cells.name: finding for cells in others if (finding := self._finding(cells))}
        return find_person(self.table.frame, findings)

    def is_declared(self, name: str) -> bool:
        return name in self._declared

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds amounts, as against categories, codes or dates."""
        if isinstance(column := self._declared.get(name), Categories):
            return not any(isinstance(value, str | bool) for value in column.values)
        if meanings := self._meanings(name):
            return meanings.kind == "number"
        finding = self._findings.get(name)
        is_code = finding is not None and finding.kind is Identifier.POSTCODE
        return column is not None or (self.table.frame[name].dtype.is_numeric() and not is_code)

    def declare(self, names: Sequence[str], *, bins: int, few: int = 0) -> Schema:
        """Each column as declared, or else as `infer_column` finds it."""
        frame = self.table.frame
        with progress.task("Finding each column's values"):
            columns = {
                name: self._declared.get(name) or infer_column(frame[name], bins=bins, few=few)
                for name in names
            }
        schema = Schema(columns=columns)
        checked = [n for n in names if n in self._declared and not self._is_noised(n)]
        if checked:
            self.notes += out_of_range(self.table, schema.select(checked))
        return schema

    def hide_rare(
        self, schema: Schema, people: People, fewest: int, *, categories: bool = True
    ) -> Schema:
        """Take what under `fewest` people hold out of the columns that were drawn from the rows.

        Bin edges move, and with `categories` a rare value becomes a blank in `table`.
        """
        columns, frame = dict(schema.columns), self.table.frame
        for name, column in schema.columns.items():
            if self.is_declared(name) or fewest == 1:
                continue
            if isinstance(column, Numbers):
                columns[name] = safe_bins(column, frame[name], people, fewest)
            elif categories:
                columns[name], cells = without_rare(column, frame[name], people, fewest)
                frame = frame.with_columns(cells)
        self.table = Table(frame)
        return Schema(columns=columns)

    def _is_noised(self, name: str) -> bool:
        return self.noisy is not None and name in self.noisy.manifest.columns

    def has_noise(self, names: Sequence[str]) -> bool:
        return any(map(self._is_noised, names))

    def channels(self, schema: Schema) -> dict[str, Channel]:
        """How each of a noisy table's columns reports the truth."""
        assert self.noisy
        self.notes.append("Corrected for the noise that the manifest describes.")
        noised, frame = self.noisy.manifest.columns, self.table.frame
        return {
            name: noisy_channel(frame[name], noised[name])
            if name in noised
            else clear_channel(frame[name], column)
            for name, column in schema.columns.items()
        }

    def _meanings(self, name: str) -> ColumnMeanings | None:
        labels = self.release.labels if self.release else None
        return labels.columns.get(name) if labels else None

    def note_release(self, names: Sequence[str]) -> None:
        """Say so when results describe released values and not true ones."""
        if self.release and (recoded := [name for name in names if name in self.release.quasi]):
            self.notes.append(f"These are released values, not true ones: {', '.join(recoded)}.")

    def draw_values(
        self, names: Sequence[str], *, declared_only: bool = False, by: str | None = None
    ) -> None:
        """Put in place of each generalized label one value that it could stand for.

        Rows that differ in column `by` are drawn for apart, which keeps its link to the others.
        """
        if self.release is None or self.release.labels is None:
            return
        random, drawn = np.random.default_rng(0), []
        kinds = (
            self.table.frame[by].rank("dense").fill_null(0).to_numpy()
            if by
            else np.zeros(self.table.frame.height, int)
        )
        order = np.argsort(kinds, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1)
        for name in names:
            meanings = self._meanings(name)
            if meanings is None or (declared_only and name not in self._declared):
                continue
            values = [draw_values(self.table.frame[name][rows], meanings, random) for rows in parts]
            drawn.append(pl.concat(values)[np.argsort(order)])
            if listed := with_prefixes(meanings):
                self._declared.setdefault(name, listed)
        if drawn:
            self.table = Table(self.table.frame.with_columns(drawn))
            listed_names = ", ".join(column.name for column in drawn)
            self.notes.append(
                f"Drawn from under their labels: {listed_names}. Their spread is a rough guess, "
                "and their associations are weaker than in the source."
            )

    def numbers(self, name: str) -> Floats:
        """A column as numbers, inside its range if it has one declared."""
        values = as_numbers(self.table.frame[name])
        if not isinstance(column := self._declared.get(name), Numbers):
            if (np.abs(values) > _LARGEST).any():
                raise InputError(
                    f"Column {name!r} holds numbers too large to square.", "Rescale it."
                )
            return values
        self.notes += out_of_range(self.table, Schema(columns={name: column}))
        return values.clip(column.low, column.high)

    def lost_variance(self, name: str) -> float:
        """What microaggregation took out of a column, in the units of `numbers`."""
        displacement = self.release.displacement if self.release else None
        movement = displacement.numbers.get(name) if displacement else None
        spread, dtype = (movement and movement.spread) or 0, self.table.frame[name].dtype
        # The manifest counts in days; the miners count dates in years and times in hours.
        if dtype.is_temporal():
            spread *= 1 / DAYS_A_YEAR if dtype in (pl.Date, pl.Datetime) else 24
        return float(spread**2)
