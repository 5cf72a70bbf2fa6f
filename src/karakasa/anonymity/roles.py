"""Deciding what happens to each column: what the user said, then our own judgement."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from karakasa.anonymity.plan import ColumnPlan, Role
from karakasa.anonymity.release import Decision
from karakasa.errors import InputError
from karakasa.tables.identifiers import Finding, Identifier, Link, recognise_all
from karakasa.tables.people import Key, find_person
from karakasa.tables.table import Kind, Names, Table, fold, split_names

RECODED = (Role.QUASI, Role.GUARDED)
SECRET = (Role.SENSITIVE, Role.TARGET)
UNCHANGED = (*SECRET, Role.KEEP)
# The roles that have an option of the same name.
NAMED = (Role.QUASI, *UNCHANGED, Role.PERSON)

_HEALTH = re.compile(
    r"diagnos|disease|illness|disorder|(?<![a-z])(icd|dx|hiv|condition)(?![a-z])|病名|診断|疾患|傷病"
)


@dataclass(frozen=True)
class Roles:
    """A decision for every source column, in the source's order."""

    decisions: Mapping[str, Decision]
    findings: Mapping[str, Finding]
    doubts: tuple[str, ...] = ()

    def having(self, *roles: Role) -> list[str]:
        """The columns that have any of these roles."""
        return [name for name, decision in self.decisions.items() if decision.role in roles]

    @property
    def person(self) -> Key:
        return tuple(self.having(Role.PERSON, Role.PSEUDONYM))

    @property
    def codes(self) -> list[str]:
        """Quasi-identifiers whose values are labels even when they are written in digits."""
        return [
            name
            for name in self.having(*RECODED)
            if name in self.findings and self.findings[name].kind is Identifier.POSTCODE
        ]


def unchanged_names(named: Mapping[Role, Names], planned: Mapping[str, ColumnPlan]) -> list[str]:
    """The columns that are to be released as they were written, before the table is read."""
    names = [name for role in UNCHANGED for name in split_names(named.get(role), ())]
    quasi = {fold(name) for name in split_names(named.get(Role.QUASI), ())}
    by_plan = [name for name, column in planned.items() if column.role in UNCHANGED]
    return names + [name for name in by_plan if fold(name) not in quasi]


def assign_roles(
    table: Table,
    named: Mapping[Role, Names],
    planned: Mapping[str, ColumnPlan],
    *,
    must_know_person: bool = True,
    findings: Mapping[str, Finding] | None = None,
) -> Roles:
    """Options win over the plan. Either --quasi or a plan drops every column it leaves out.

    Several candidates for the person are an error, or a doubt unless `must_know_person`.
    `findings` are for a sample, whose identifiers were recognised in the whole table.
    """
    if findings is None:
        findings = recognise_all(table.frame)
    plans = _match_plan(table, planned)
    said = {name: Decision(plan.role, "the plan says so") for name, plan in plans.items()}
    options = _from_options(table, named)
    for role in (Role.TARGET, Role.PERSON):
        if named.get(role):  # it replaces the plan's, where other options add to the plan
            demoted = Decision(Role.SENSITIVE if role is Role.TARGET else Role.DROP, "replaced")
            said |= {name: demoted for name, old in said.items() if old.role is role}
    said |= options
    reviewed = {name for name, plan in plans.items() if plan.reviewed}
    for name, decision in said.items():
        if decision.role in UNCHANGED and name not in reviewed:
            _refuse_identifier(name, decision.role, findings.get(name))

    complete = bool(plans) or named.get(Role.QUASI) is not None
    decisions = {
        name: said.get(name) or _judge(table, name, findings.get(name), complete)
        for name in table.frame.columns
    }
    roles = _consistent(Roles(decisions, findings))
    try:
        return roles if roles.person else _with_person(table, roles, reviewed)
    except InputError as doubt:
        if must_know_person:
            raise
        return replace(roles, doubts=(str(doubt),))


def _with_person(table: Table, roles: Roles, reviewed: set[str]) -> Roles:
    """Take a repeated identifier as the person. An unlabelled id that was given a role is none."""
    dropped = roles.having(Role.DROP)
    candidates = {
        name: finding
        for name, finding in roles.findings.items()
        if name not in reviewed and (name in dropped or finding.link is not Link.UNLABELLED)
    }
    decisions = dict(roles.decisions)
    for name in find_person(table.frame, candidates):
        reason = f"{_looks_like(candidates[name])}, and it repeats"
        if name not in dropped:
            raise InputError(
                f"{name!r} is to be released, but seems to say whose row it is ({reason}).",
                "Name it with --person instead, or mark it `reviewed = true` in a plan.",
            )
        decisions[name] = Decision(Role.PERSON, reason)
    return replace(roles, decisions=decisions)


def _match_plan(table: Table, planned: Mapping[str, ColumnPlan]) -> dict[str, ColumnPlan]:
    """A column that the plan would only drop need not be in the table."""
    present = {fold(name) for name in table.frame.columns}
    return {
        table.find(name): plan
        for name, plan in planned.items()
        if plan.role is not Role.DROP or fold(name) in present
    }


def _from_options(table: Table, named: Mapping[Role, Names]) -> dict[str, Decision]:
    said: dict[str, Decision] = {}
    for role, names in named.items():
        for name in table.find_all(() if names is None else names):
            earlier = said.get(name)
            if earlier and {earlier.role, role} != set(SECRET):
                raise InputError(
                    f"{name!r} is named by both --{earlier.role} and --{role}.", "Give it one role."
                )
            said[name] = Decision(Role.TARGET if earlier else role, f"named by --{role}")
    return said


def _judge(table: Table, name: str, finding: Finding | None, complete: bool) -> Decision:
    if finding and finding.direct:
        return Decision(Role.DROP, _looks_like(finding))
    if complete:
        return Decision(Role.DROP, "given no role")
    if finding:
        return Decision(Role.QUASI, _looks_like(finding))
    if (
        _HEALTH.search(fold(name))
        and table.kind(name) is Kind.CATEGORY
        and table.frame[name].n_unique() > 1
    ):
        return Decision(Role.GUARDED, "its header suggests a health condition")
    return Decision(Role.QUASI, "someone could know it about a person")


def _looks_like(finding: Finding) -> str:
    return f"{finding.kind}: {finding.reason}"


def _refuse_identifier(name: str, role: Role, finding: Finding | None) -> None:
    if finding and (finding.direct or finding.kind in (Identifier.POSTCODE, Identifier.BIRTH_DATE)):
        raise InputError(
            f"{name!r} cannot have the role {role}, which releases it unchanged: it looks like an "
            f"identifier ({_looks_like(finding)}).",
            "If it is not one, write a plan with `karakasa inspect DATA -o plan.toml`, give the "
            "column its role and `reviewed = true`, and pass --plan.",
        )


def _consistent(roles: Roles) -> Roles:
    if len(targets := roles.having(Role.TARGET)) > 1:
        raise InputError(
            f"There can be one target, not {len(targets)}: {', '.join(targets)}.",
            "Make the others sensitive.",
        )
    if roles.having(Role.PSEUDONYM) and len(roles.person) > 1:
        raise InputError(
            f"A pseudonym stands for the person, but {', '.join(roles.person)} all claim to.",
            "Keep one of them and drop the rest.",
        )
    return roles
