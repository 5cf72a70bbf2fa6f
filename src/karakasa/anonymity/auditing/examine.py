"""`audit`: anybody's table, judged as the person who receives it would see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from karakasa import progress
from karakasa.anonymity.auditing import risk
from karakasa.anonymity.auditing.classes import Classes, number_rows
from karakasa.anonymity.auditing.coverage import Members
from karakasa.anonymity.auditing.findings import Audit
from karakasa.anonymity.auditing.linkage import Linkage, link
from karakasa.anonymity.auditing.meanings import members_in_hierarchy, members_in_manifest
from karakasa.anonymity.auditing.measures import Measures, measure_classes
from karakasa.anonymity.release import Finished, ReleaseManifest
from karakasa.errors import InputError
from karakasa.files import PathLike
from karakasa.tables.identifiers import Finding, Link, recognise_all
from karakasa.tables.large.budget import Memory
from karakasa.tables.large.choosing import is_large, needs_memory
from karakasa.tables.manifest import manifest_fields, manifest_path
from karakasa.tables.people import find_person, person_codes
from karakasa.tables.read import TableLike, read_rows, read_table
from karakasa.tables.table import Names, Table


@dataclass(frozen=True)
class Options:
    l: int
    threshold: float
    sampling_fraction: float | None


@dataclass(frozen=True)
class Found:
    """What was measured, in memory or in parts."""

    quasi: Sequence[str]
    person: Sequence[str]
    people: int
    measures: Measures
    causes: tuple[risk.Cause, ...]
    histories: int | None


def audit(
    data: TableLike | Finished,
    quasi: Names = None,
    sensitive: Names = None,
    *,
    person: Names = None,
    original: TableLike | None = None,
    hierarchy: Mapping[str, PathLike] | None = None,
    sampling_fraction: float | None = None,
    threshold: float = risk.DEFAULT_THRESHOLD,
    l: int = 2,
    memory: Memory = None,
    cluster: Any = None,
) -> Audit:
    """Measure k, l, t and the risk of re-identification in any table.

    Without `quasi`, the roles come from the table's manifest. Without `person`, an identifier that
    repeats is taken as the person. `original` adds a nearest-record attack, which reads labels
    such as `Higher education` through a `hierarchy`. `sampling_fraction` is the share of the
    population that the table holds, and `l` is the l of recursive diversity. `memory` and `cluster`
    are as in `anonymize`.
    """
    _check_options(original, hierarchy, sampling_fraction, threshold, l)
    options = Options(l, threshold, sampling_fraction)
    rows = data.rows if isinstance(data, Finished) else data
    if is_large(rows, memory, cluster):
        from karakasa.anonymity.partitioned.auditing import audit_large
        from karakasa.tables.large.table import open_large

        if original is not None:
            raise needs_memory("--original", "Leave it out")
        large = open_large(rows, memory, cluster, keep_written=True)
        return audit_large(large, _manifest(data, large.head), quasi, sensitive, person, options)
    table = read_table(rows, keep_written=True)
    manifest = _manifest(data, table)
    known, secret = roles_of(table, quasi, sensitive, manifest)
    others = [column for column in table.frame if column.name not in (*known, *secret)]
    with progress.task("Looking for identifiers"):
        findings = recognise_all(others)
        key, said = person_of(table, person, manifest, findings)
    notes = [*table.notes, *said]
    refuse_two_roles(known, secret, key)

    with progress.task("Measuring"):
        codes = person_codes(table.frame, key)
        owners = None if codes is None else codes.astype(np.int64)
        seen = _as_seen(table, known, notes)
        classes = Classes.from_codes(number_rows(seen, known), owners)
        measures = measure_classes(classes, [table.frame[name] for name in secret], l=l)
        causes = risk.causes_of(seen, known, owners)
    linkage = None
    if original is not None:
        members = _members(table, manifest, hierarchy or {}, notes)
        with progress.task("Comparing with the original"):
            linkage = _attack(table, classes, read_table(original), known, secret, members)
        notes += (_weaker_attack(name, "could not be read") for name in linkage.unread)
        if linkage.margin:
            notes.append(
                f"The attack tried a sample of {linkage.targets:,} rows, so its figures are good "
                f"to {100 * linkage.margin:.1f} points either way, and its upper bounds are looser."
            )
    histories = None if owners is None else risk.unique_histories(classes)
    found = Found(known, key, classes.population, measures, causes, histories)
    return replace(conclude(found, options, manifest, findings, notes), linkage=linkage)


def conclude(
    found: Found,
    options: Options,
    manifest: ReleaseManifest | None,
    findings: Mapping[str, Finding],
    notes: list[str],
) -> Audit:
    """The risks that follow from what was measured."""
    identifiers = {
        name: finding.kind
        for name, finding in findings.items()
        if finding.direct and not (manifest and name == manifest.pseudonym)
    }
    if identifiers:
        listed = ", ".join(f"{name} ({kind})" for name, kind in identifiers.items())
        notes.append(f"Whatever k is, these columns seem to identify people: {listed}.")
    if histories := found.histories:
        notes.append(f"Linking each person's rows singles out {histories:,} of the people.")
    assured_k = None
    if manifest and manifest.people_repeat and not found.person:
        assured_k = manifest.promise.k
        notes.append(
            "Some people have several rows, and the table does not say which. These figures count "
            f"rows, so they understate the risk. The release promises k = {assured_k} in people."
        )
    return Audit(
        quasi=tuple(found.quasi),
        person=tuple(found.person),
        people=found.people,
        measures=found.measures,
        recursive_l=options.l,
        threshold=options.threshold,
        sampling_fraction=options.sampling_fraction,
        risk=risk.risk_of(found.measures.sizes, options.threshold, options.sampling_fraction),
        causes=found.causes,
        unique_histories=histories,
        assured_k=assured_k,
        identifiers=identifiers,
        notes=tuple(notes),
    )


def _check_options(
    original: object, hierarchy: object, sampling_fraction: object, threshold: object, l: object
) -> None:
    risk.check_chance("threshold", threshold)
    if sampling_fraction is not None:
        risk.check_chance("sampling fraction", sampling_fraction, risk.LEAST_SAMPLING_FRACTION)
    if not (isinstance(l, Integral) and int(l) >= 1):
        raise InputError(f"l must be a whole number of at least 1, not {l!r}.", "Try -l 2.")
    if hierarchy and original is None:
        raise InputError(
            "A hierarchy only helps to match the table with its original.", "Add --original FILE."
        )


def _manifest(data: TableLike | Finished, table: Table) -> ReleaseManifest | None:
    if isinstance(data, Finished):
        return data.manifest
    fields = table.path and manifest_fields(table.path)
    if not (table.path and fields) or fields.get("protection") != "k-anonymity":
        return None
    return ReleaseManifest.from_fields(fields, str(manifest_path(table.path)))


def roles_of(
    table: Table,
    quasi: Names,
    sensitive: Names,
    manifest: ReleaseManifest | None,
) -> tuple[list[str], list[str]]:
    if quasi is None and manifest:
        quasi = manifest.quasi
        if sensitive is None:
            sensitive = [name for name in (*manifest.sensitive, manifest.target) if name]
    known = table.find_all(() if quasi is None else quasi)
    if not known:
        raise InputError(
            "No quasi-identifier is named, and the table has no manifest that names any.",
            "List the columns that someone could know about a person, as in --quasi age,sex.",
        )
    return known, table.find_all(() if sensitive is None else sensitive)


def person_of(
    table: Table,
    named: Names,
    manifest: ReleaseManifest | None,
    findings: Mapping[str, Finding],
) -> tuple[Sequence[str], list[str]]:
    """The columns that say whose a row is, and a note if they were not named."""
    if named is not None:
        return table.find_all(named), []
    if manifest and manifest.pseudonym in table.frame.columns:
        return [manifest.pseudonym], []
    linking = {name: found for name, found in findings.items() if found.link > Link.NONE}
    key = find_person(table.frame, linking)
    note = f"Took {', '.join(key)} as the person, because it repeats: k counts people."
    return key, [note] if key else []


def refuse_two_roles(*roles: Sequence[str]) -> None:
    named = [name for role in roles for name in role]
    if twice := [name for name in named if named.count(name) > 1]:
        raise InputError(
            f"{twice[0]!r} is more than one of quasi-identifier, sensitive column and person.",
            "Give it one role.",
        )


def _as_seen(table: Table, quasi: Sequence[str], notes: list[str]) -> pl.DataFrame:
    """The quasi-identifiers as written: one `male` among many `Male` singles someone out.

    Sensitive values and people keep their merged spellings, since `flu` and `Flu` hide nothing.
    """
    written = table.frame if table.written is None else table.written
    notes += spelling_notes([n for n in quasi if written[n].n_unique() > table.frame[n].n_unique()])
    return pl.DataFrame([written[name] for name in quasi])


def spelling_notes(varied: Sequence[str]) -> list[str]:
    note = (
        f"Some values of {', '.join(varied)} are written in several ways. A recipient can tell "
        "those apart, so they count as different. Spell them alike to get larger classes."
    )
    return [note] if varied else []


def _members(
    table: Table,
    manifest: ReleaseManifest | None,
    hierarchy: Mapping[str, PathLike],
    notes: list[str],
) -> dict[str, Members]:
    given = {table.find(name): members_in_hierarchy(read_rows(f)) for name, f in hierarchy.items()}
    if manifest is None or manifest.labels is None:
        return given
    listed = members_in_manifest(manifest)
    notes += (
        _weaker_attack(name, "are known only roughly")
        for name, column in manifest.labels.columns.items()
        if column.numeric and listed[name] and name not in given
    )
    return listed | given


def _weaker_attack(column: str, why: str) -> str:
    return (
        f"Some labels in {column} {why}, so the attack is weaker than it could be. "
        f"Give --hierarchy {column}=FILE."
    )


def _attack(
    table: Table,
    classes: Classes,
    original: Table,
    quasi: Sequence[str],
    sensitive: Sequence[str],
    members: Mapping[str, Members],
) -> Linkage:
    try:
        columns = [original.frame[original.find(name)].alias(name) for name in (*quasi, *sensitive)]
    except InputError as error:
        raise InputError(f"In the original: {error.cause}", error.next_step) from None
    return link(table.frame, classes, pl.DataFrame(columns), quasi, sensitive, members=members)
