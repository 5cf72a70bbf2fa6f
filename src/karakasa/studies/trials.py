"""A table whose roles are settled, and releases made from some of its rows alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from karakasa import progress
from karakasa.anonymity.pipeline import release_of
from karakasa.anonymity.plan import Plan, Role
from karakasa.anonymity.preparation import Prepared, prepare
from karakasa.anonymity.release import Release
from karakasa.anonymity.roles import NAMED, Roles, assign_roles, unchanged_names
from karakasa.anonymity.settings import Settings
from karakasa.errors import InputError, check_choice
from karakasa.files import PathLike
from karakasa.studies.folds import Rows, Split, owners_of
from karakasa.tables.large.choosing import require_room
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.table import Table


@dataclass(frozen=True)
class Request:
    """A table that has been read and judged. That judgement holds for any of its rows."""

    table: Table
    roles: Roles
    settings: Settings
    plan: Plan
    hierarchy: Mapping[str, PathLike]

    def only(self, rows: Rows) -> "Request":
        return replace(self, table=replace(self.table, frame=self.table.frame[rows]))

    def prepared(self, k: int) -> Prepared:
        settings = replace(self.settings, k=k)
        return prepare(self.table, self.roles, settings, self.plan, self.hierarchy)


def read_request(
    data: TableLike,
    k: int | None = None,
    *,
    plan: PathLike | Plan | None = None,
    hierarchy: Mapping[str, PathLike] | None = None,
    **options: Any,
) -> Request:
    """Take the arguments of `anonymize`, and stop short of making a release."""
    known = [*map(str, NAMED), *Settings.__dataclass_fields__]
    for name in options:
        check_choice("option", name, known)
    plan = Plan.of(plan)
    settings = Settings.first_given({"k": k, **options}, dict(plan))
    data = plan.to_read(data)
    require_room(data, to_anonymize=True)
    named = {role: options.get(role) for role in NAMED}
    with progress.task("Reading"):
        table = read_table(data, unchanged=unchanged_names(named, plan.columns))
        roles = assign_roles(table, named, plan.columns)
    return Request(table, roles, settings, plan, hierarchy or {})


@dataclass(frozen=True)
class Trial:
    """`rows` has the true values of the columns that a release would hold, as a model meets them.

    That is after any preset, under which a model learns from years and so cannot read dates.
    """

    request: Request
    rows: pl.DataFrame
    owners: Rows
    target: str
    quasi: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, request: Request) -> "Trial":
        """Refuse at once what no k would allow."""
        if not (targets := request.roles.having(Role.TARGET)):
            raise InputError("The column to predict is not named.", "Add --target.")
        prepared = request.prepared(2)
        frame = prepared.safe_harbor.frame if prepared.safe_harbor else request.table.frame
        return cls(
            request,
            frame.select(prepared.original.columns),
            owners_of(prepared.job.subjects.person, frame.height),
            targets[0],
            tuple(prepared.job.quasi.columns),
            prepared.notes,
        )

    def release(self, split: Split, k: int) -> Release:
        """What `anonymize` makes of the training rows. No test row is read."""
        return release_of(self.request.only(split.train).prepared(k))
