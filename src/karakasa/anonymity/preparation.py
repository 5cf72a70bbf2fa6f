"""Between choosing roles and running a method: presets, people, secrets and what is reachable."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from karakasa.anonymity import checker, postcodes, safe_harbor, summary
from karakasa.anonymity.job import Job
from karakasa.anonymity.plan import Plan, Role
from karakasa.anonymity.release import Decision
from karakasa.anonymity.roles import RECODED, SECRET, UNCHANGED, Roles
from karakasa.anonymity.safe_harbor import SafeHarbor
from karakasa.anonymity.settings import TRUTHFUL_METHODS, Settings
from karakasa.anonymity.subjects import band_edges, subjects_of
from karakasa.errors import InputError, UnreachableError
from karakasa.files import PathLike
from karakasa.tables.kinds.strays import measured
from karakasa.tables.people import person_codes
from karakasa.tables.table import Table, fold


@dataclass(frozen=True)
class Prepared:
    """`original` holds the columns to release. `edges` has the bands of each of `secrets`."""

    table: Table
    roles: Roles
    original: pl.DataFrame
    secrets: Sequence[pl.Series]
    edges: Mapping[str, pl.Series | None]
    people: int
    job: Job
    notes: tuple[str, ...]
    inputs: tuple[Path, ...]
    safe_harbor: SafeHarbor | None


def prepare(
    table: Table, roles: Roles, settings: Settings, plan: Plan, hierarchy: Mapping[str, PathLike]
) -> Prepared:
    """Refuse what cannot be done, before any long work."""
    frame, preset = table.frame, None
    if plan.preset:
        preset = _safe_harbor(table, roles, plan)
        dropped = {name: Decision(Role.DROP, why) for name, why in preset.dropped.items()}
        frame, roles = preset.frame, replace(roles, decisions={**roles.decisions, **dropped})
    insist_on_quasi(roles)
    hierarchies = hierarchy_files(table, roles, settings, plan, hierarchy)
    person = person_codes(frame, roles.person)
    people = frame.height if person is None else int(person.max()) + 1
    promise = settings.promise(has_secrets=bool(roles.having(*SECRET, Role.GUARDED)))
    blanks = min((frame[name].null_count() for name in roles.person), default=0)
    notes = [*table.notes, *summary.role_notes(roles, frame.height, blanks, people, promise.l)]
    if preset:
        notes += (f"Safe Harbor, {name}: {words}." for name, words in preset.changed.items())

    for name in () if settings.truthful or preset else roles.codes:
        if (shorter := postcodes.shorten(frame[name], person, promise.k)) is not None:
            frame = frame.with_columns(shorter)
            notes.append(summary.shortened_note(name))

    # Results such as `<0.5` are released as text, and yet are banded as the numbers they are.
    secrets = [measured(frame[name]) for name in roles.having(*SECRET, Role.GUARDED)]
    edges = {secret.name: band_edges(secret, promise.l) for secret in secrets}
    everyone = pl.DataFrame({"group": pl.zeros(frame.height, pl.Int8, eager=True)})
    whole = checker.measure_release(everyone, secrets, edges, person, promise.l)
    insist_on_reach(list(checker.shortfalls(whole, promise)), people)

    job = Job(
        quasi=pl.DataFrame([frame[name] for name in roles.having(*RECODED)]),
        promise=promise,
        subjects=subjects_of(frame.with_columns(secrets), person, edges),
        settings=settings,
        codes=tuple(roles.codes),
        linked=bool(roles.having(Role.PSEUDONYM)) and person is not None,
        target=next(iter(roles.having(Role.TARGET)), None),
        hierarchies=hierarchies,
    )
    original = pl.DataFrame([frame[name] for name in roles.having(*RECODED, *UNCHANGED)])
    inputs = tuple(path for path in (table.path, plan.population, *hierarchies.values()) if path)
    return Prepared(table, roles, original, secrets, edges, people, job, (*notes,), inputs, preset)


def insist_on_quasi(roles: Roles) -> None:
    if not roles.having(*RECODED):
        raise InputError(
            "No column is left to be a quasi-identifier.",
            "Name them with --quasi. `karakasa inspect DATA` shows how each column was judged.",
        )


def insist_on_reach(limits: list[str], people: int) -> None:
    """Refuse a promise of which the whole table, as one group, falls short by these `limits`."""
    if limits:
        raise UnreachableError(
            f"Even one group of all {people:,} people falls short: {'; '.join(limits)}.",
            "Ask for no more than that.",
        )


def _safe_harbor(table: Table, roles: Roles, plan: Plan) -> SafeHarbor:
    reviewed = {fold(name) for name, column in plan.columns.items() if column.reviewed}
    return safe_harbor.apply(
        table.frame,
        roles.findings,
        roles.having(*RECODED, *UNCHANGED),
        as_of=plan.as_of,
        population=plan.population,
        reviewed=[name for name in table.frame.columns if fold(name) in reviewed],
        pseudonym=next(iter(roles.having(Role.PSEUDONYM)), None),
    )


def hierarchy_files(
    table: Table, roles: Roles, settings: Settings, plan: Plan, given: Mapping[str, PathLike]
) -> dict[str, Path]:
    """Each column's hierarchy file. Options win over the plan."""
    planned = {name: column.hierarchy for name, column in plan.columns.items() if column.hierarchy}
    files = {table.find(name): Path(file) for name, file in (*planned.items(), *given.items())}
    if files:
        settings.require_method("--hierarchy", *TRUTHFUL_METHODS)
    for name in files:
        if name not in roles.having(*RECODED):
            raise InputError(
                f"{name!r} has a hierarchy but is not a quasi-identifier.",
                "Add it to --quasi, or leave out its hierarchy.",
            )
    return files
