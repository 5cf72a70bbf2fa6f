"""A plan: every choice about a release, in a file that can be edited, reviewed and replayed."""

import datetime
import os
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self, TypeAlias

from pydantic import Field, model_validator

from karakasa.anonymity.promise import Diversity
from karakasa.files import PathLike
from karakasa.formats import Document, Record
from karakasa.tables.source import DateOrder, DecimalMark, Stray, as_file

if TYPE_CHECKING:
    from karakasa.tables.read import TableLike

Method: TypeAlias = Literal["cluster", "mdav", "oka", "generalize", "lattice"]
Effort: TypeAlias = Literal["normal", "best"]


class Role(StrEnum):
    """What happens to a column."""

    QUASI = "quasi"
    GUARDED = "guarded"
    SENSITIVE = "sensitive"
    TARGET = "target"
    KEEP = "keep"
    PERSON = "person"
    PSEUDONYM = "pseudonym"
    DROP = "drop"


MEANINGS = {
    Role.QUASI: "recoded, so that at least k people share each combination",
    Role.GUARDED: "a quasi-identifier whose true values also differ within every group",
    Role.SENSITIVE: "released unchanged; every group holds l different values",
    Role.TARGET: "a sensitive column that a model will predict",
    Role.KEEP: "released unchanged and unprotected",
    Role.PERSON: "says whose row it is, so that k counts people; not released",
    Role.PSEUDONYM: "as person, but released as a random code that links a person's rows",
    Role.DROP: "not released",
}


class ColumnPlan(Record):
    """One column's role. `reviewed` overrules the judgement that it identifies people."""

    role: Role
    reviewed: bool = False
    hierarchy: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, fields: object) -> object:
        if isinstance(fields, dict) and isinstance(fields.get("role"), str):
            return {**fields, "role": fields["role"].strip().lower()}
        return fields


class Reading(Record):
    """How to read an ambiguous file. See `TableFile`."""

    sheet: str | None = None
    encoding: str | None = None
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    stray: Stray | None = None


class Plan(Document):
    """The options of `anonymize`, and a role for each column. Other columns are dropped."""

    noun: ClassVar[str] = "plan"
    syntax: ClassVar[Literal["json", "toml"]] = "toml"

    k: int | None = None
    l: int | None = None
    diversity: Diversity | None = None
    c: float | None = None
    t: float | None = None
    method: Method | None = None
    effort: Effort | None = None
    max_suppression: float | None = None
    seed: int | None = None
    preset: Literal["safe-harbor"] | None = None
    as_of: datetime.date | None = None
    population: Path | None = None
    reading: Reading = Reading()
    columns: dict[str, ColumnPlan] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _preset_is_named(self) -> Self:
        if self.preset is None and (self.as_of or self.population):
            raise ValueError('as_of and population apply only with preset = "safe-harbor"')
        return self

    @classmethod
    def of(cls, source: "Plan | PathLike | None") -> "Plan":
        """`source` itself, the plan stored at that path, or a plan that makes no choice."""
        if source is None:
            return cls()
        return source if isinstance(source, Plan) else cls.load(source)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a plan. The files it names are found from the plan's own folder."""
        plan, folder = super().load(path), Path(path).parent
        columns = {
            name: column.model_copy(update={"hierarchy": folder / column.hierarchy})
            for name, column in plan.columns.items()
            if column.hierarchy
        }
        population = plan.population and folder / plan.population
        return plan.model_copy(update={"columns": plan.columns | columns, "population": population})

    def to_read(self, data: "TableLike") -> "TableLike":
        """`data` with the plan's choices about reading a file, where the caller made none."""
        if not isinstance(data, str | os.PathLike):
            return data
        file = as_file(data)
        return replace(file, **{name: getattr(file, name) or value for name, value in self.reading})
