"""The shell commands that apply each protection to the whole table."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from karakasa.anonymity.plan import Plan
from karakasa.studies.comparison.results import Result
from karakasa.tables.read import TableLike
from karakasa.tables.schema import SchemaLike, spell
from karakasa.tables.source import TableFile

_ROLES = ("target", "plan", "quasi", "sensitive", "keep", "person")
_JOINT_ADDRESS, _SURVEY_ADDRESS = "127.0.0.1:7400", "127.0.0.1:7401"


@dataclass(frozen=True)
class Commands:
    """`options` are those of `anonymize`. `person` is set if people have several rows."""

    data: TableLike
    schema: SchemaLike | None
    options: Mapping[str, Any]
    target: str
    people: int
    person: str | None

    def draft(self) -> str:
        """The command that writes a draft where the others look for their schema."""
        roles = {name: self.options.get(name) for name in _ROLES}
        return _line("draft-schema", *self._data, **roles, o=self._schema)

    def of(self, entry: Result) -> tuple[str, ...]:
        """One line for each step. A comment says who runs it, where there are several parties."""
        if entry.protection == "none":
            return ()
        if entry.protection == "joint":
            return self._joint()
        if entry.protection == "survey":
            return self._survey(entry.epsilon)
        stem = self._named(entry.protection if entry.k is None else f"k{entry.k}")
        table, model = f"{stem}.csv", f"{stem}-model.json"
        if entry.protection == "k-anonymity":
            return (
                _line("anonymize", *self._data, k=entry.k, **self.options, o=table),
                _line("train", table, o=model),
            )
        private = {"schema": self._schema, "epsilon": entry.epsilon, "person": self.person}
        if entry.protection == "private-training":
            return (_line("train", *self._data, target=self.target, **private, o=model),)
        return (
            _line("noise", "apply", *self._data, **private, o=table),
            _line("train", table, target=self.target, o=model),
        )

    def _joint(self) -> tuple[str, ...]:
        shared = {"schema": self._schema, "target": self.target, "person": self.person}
        ours = {"key": "ours.key", "peer": "partner.pub", "listen": _JOINT_ADDRESS}
        theirs = {"key": "partner.key", "peer": "ours.pub", "connect": _JOINT_ADDRESS}
        model = self._named("joint-model.json")
        return (
            _line("keygen", "ours"),
            _line("keygen", "partner") + "  # the partner",
            _line("joint", "tree", *self._data, **shared, **ours, o=model) + " &",
            _line("joint", "tree", "partner.csv", **shared, **theirs) + "  # the partner",
            "wait $!",
        )

    def _survey(self, epsilon: float | None) -> tuple[str, ...]:
        folder, sealed = self._named("survey"), self._named("sealed")
        public, codes = f"{folder}/survey.toml", f"{folder}/invitations.txt"
        sealing = {"invitations": codes, "person": self.person, "o": sealed}
        terms = {"manager": "manager.pub", "analyst": "analyst.pub", "invite": self.people}
        caller = {"key": "analyst.key", "connect": _SURVEY_ADDRESS, "target": self.target}
        model = self._named("survey-model.json")
        steps = {
            _line("keygen", "manager"): "key manager",
            _line("keygen", "analyst"): "analyst",
            _line("survey", "create", schema=self._schema, **terms, epsilon=epsilon, o=folder): (
                "key manager"
            ),
            _line("survey", "answer", public, *self._data, **sealing): "respondents",
            _line("survey", "serve", folder, key="manager.key", listen=_SURVEY_ADDRESS) + " &": (
                "key manager"
            ),
            _line("survey", "ask", "tree", public, sealed, **caller, epsilon=epsilon, o=model): (
                "analyst"
            ),
        }
        return (*(f"{line}  # the {party}" for line, party in steps.items()), "kill $!")

    @property
    def _path(self) -> str:
        return os.fspath(self.data) if isinstance(self.data, str | os.PathLike) else "data.csv"

    @property
    def _data(self) -> list[str]:
        """The table's path, then how to read it."""
        reading = asdict(self.data) if isinstance(self.data, TableFile) else {}
        reading.pop("path", None)
        return [_not_an_option(self._path), *_options(reading)]

    @property
    def _schema(self) -> str:
        given = isinstance(self.schema, str | os.PathLike)
        return str(self.schema) if given else self._named("schema.toml")

    def _named(self, ending: str) -> str:
        """A file to write, named after the table."""
        return _not_an_option(f"{Path(self._path).stem}-{ending}")


def _not_an_option(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _line(*words: str, **options: Any) -> str:
    return shlex.join(["karakasa", *words, *_options(options)])


def _options(options: Mapping[str, Any]) -> Iterator[str]:
    for name, given in options.items():
        flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
        if isinstance(given, Mapping):
            given = [f"{column}={file}" for column, file in given.items()]
        for value in given if isinstance(given, list | tuple | set) else [given]:
            if value is not None:
                yield from (flag, "plan.toml" if isinstance(value, Plan) else spell(value))
