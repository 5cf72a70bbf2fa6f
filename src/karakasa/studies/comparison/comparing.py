"""`compare`: what each protection would cost a model of this table."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import astuple, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from karakasa import progress
from karakasa.crypto.channel import Traffic
from karakasa.errors import InputError, KarakasaError
from karakasa.mining.features import Floats
from karakasa.noise.classifier import LEAST_EPSILON, MOST_EPSILON
from karakasa.studies.comparison.commands import Commands
from karakasa.studies.comparison.contest import LINEAR, NARROW_LINEAR, TREE, Contest
from karakasa.studies.comparison.results import Comparison, Result
from karakasa.studies.comparison.terms import TERMS
from karakasa.studies.curves import DEFAULT_TOLERANCE, Question, is_within
from karakasa.studies.folds import FOLDS, Split, owners_of, sample_of, splits_of
from karakasa.studies.learners import learner_for
from karakasa.studies.scores import Metric, Scoreboard, metrics_for
from karakasa.studies.trials import Trial, read_request
from karakasa.tables.encoding import encode, out_of_range
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.schema import Schema, SchemaLike, read_schema

DEFAULT_KS = (5, 25, 100)
DEFAULT_EPSILONS = (1.0, 3.0, 10.0)
MOST_EPSILONS = 20
MAX_ROWS = 20_000
_FEWEST_MAX_ROWS = 100
_WARM_UP_ROWS = 200


def compare(
    data: TableLike,
    *,
    k: int | Iterable[int] | None = None,
    epsilon: float | Iterable[float] | None = None,
    schema: SchemaLike | None = None,
    metric: Metric | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    folds: int | None = None,
    max_rows: int = MAX_ROWS,
    **options: Any,
) -> Comparison:
    """Try every protection on the same training rows, and score each on the same held-out people.

    `options` are those of `anonymize`, `target` among them. Without a `schema`, one is read off
    the training rows. A table over `max_rows` is sampled by person.
    """
    question = Question.of(DEFAULT_KS if k is None else k, tolerance)
    epsilons = _checked_epsilons(DEFAULT_EPSILONS if epsilon is None else epsilon)
    if not (isinstance(max_rows, Integral) and max_rows >= _FEWEST_MAX_ROWS):
        raise InputError(
            f"--max-rows must be a whole number from {_FEWEST_MAX_ROWS}, not {max_rows!r}.",
            f"Try {MAX_ROWS}.",
        )
    public = None if schema is None else read_schema(schema)
    with progress.task("Reading"):
        whole = Trial.of(read_request(data, **options))
        source = whole.request.plan.to_read(data)
        declared, notes = _as_declared(source, whole, public) if public else (whole.rows, [])
    seed = whole.request.settings.seed
    sample = sample_of(whole.owners, max_rows, seed)
    if not len(sample):
        raise InputError(f"One person has over {max_rows:,} rows.", "Raise --max-rows.")
    owners = owners_of(whole.owners[sample], 0)
    trial = replace(
        whole, request=whole.request.only(sample), rows=whole.rows[sample], owners=owners
    )
    contest = Contest(learner_for(trial), public, declared[sample])
    metrics = metrics_for(numeric=contest.learner.numeric, chosen=metric)
    splits = splits_of(owners, FOLDS if folds is None else folds, seed)
    run = splits if folds is not None else splits[: max_rows // len(sample)]

    board = contest.learner.scoreboard(run)
    guessed = board.marks([contest.learner.baseline(split) for split in run])
    entries = _entries(contest, question.ks, epsilons)
    results, references = _run_all(contest, entries, run, board, metrics)
    people = int(whole.owners.max()) + 1
    person = ",".join(whole.request.roles.person) if people < whole.rows.height else None
    commands = Commands(source, schema, options, trial.target, people, person)
    results = [r if r.not_run else replace(r, commands=commands.of(r)) for r in results]
    useless = [
        model
        for model, marks in references.items()
        if board.cost(metrics[0], guessed, marks).low <= 0
    ]
    drafted = public is None and not contest.learner.numeric
    return Comparison(
        target=trial.target,
        metric=metrics[0],
        tolerance=question.tolerance,
        rows=whole.rows.height,
        rows_used=len(sample),
        people=int(owners.max()) + 1,
        folds=len(splits),
        folds_run=len(run),
        baseline={name: board.score(name, guessed) for name in metrics},
        results=tuple(results),
        choices=tuple(_choices(results, question.tolerance)),
        draft_command=commands.draft() if drafted else None,
        cautions=tuple(_cautions(whole, len(sample), useless, drafted=drafted)),
        notes=(*whole.notes, *notes),
    )


def _checked_epsilons(epsilon: float | Iterable[float]) -> list[float]:
    given = list(epsilon) if isinstance(epsilon, Iterable) else [epsilon]
    allowed = (isinstance(one, Real) and LEAST_EPSILON <= one <= MOST_EPSILON for one in given)
    if not (1 <= len(given) <= MOST_EPSILONS and all(allowed)):
        raise InputError(
            f"--epsilon takes 1 to {MOST_EPSILONS} numbers from {LEAST_EPSILON} to {MOST_EPSILON}.",
            "Try --epsilon 1,3,10.",
        )
    return sorted(set(map(float, given)))


def _as_declared(source: TableLike, trial: Trial, schema: Schema) -> tuple[pl.DataFrame, list[str]]:
    """The schema's columns as the other commands would read them, and notes on their ranges."""
    table = read_table(source, kinds=schema.kinds)
    schema.find(trial.target)
    names = [table.find(name) for name in schema.columns]
    for name in names:
        if name not in trial.rows.columns:
            reason = trial.request.roles.decisions[name].reason
            raise InputError(
                f"The schema declares {name!r}, which is dropped ({reason}).",
                "Take it out of the schema, or give it a role.",
            )
    encode(table, schema)  # an undeclared value is refused now, so that no report can quote it
    return pl.DataFrame([table.frame[name] for name in names]), out_of_range(table, schema)


def _entries(contest: Contest, ks: Sequence[int], epsilons: Sequence[float]) -> list[Result]:
    """What to try. Each unprotected model comes before those that are measured against it."""
    narrower = contest.declared.width < contest.learner.trial.rows.width
    linear = NARROW_LINEAR if narrower and not contest.learner.numeric else LINEAR
    entries = [
        Result("none", LINEAR),
        *(Result("k-anonymity", LINEAR, k=k) for k in ks),
        *([Result("none", linear)] if linear != LINEAR else []),
        *(Result("private-training", linear, epsilon=one) for one in epsilons),
        Result("none", TREE),
        *(Result("noise", TREE, epsilon=one) for one in epsilons),
        Result("joint", TREE),
        *(Result("survey", TREE, epsilon=one) for one in epsilons),
    ]
    return [
        replace(one, trusts=TERMS[one.protection].trusts, leaks=TERMS[one.protection].leaks)
        for one in entries
    ]


def _run_all(
    contest: Contest,
    entries: Sequence[Result],
    splits: Sequence[Split],
    board: Scoreboard,
    metrics: Sequence[Metric],
) -> tuple[list[Result], dict[str, Floats]]:
    """The results, and each unprotected model's marks. One runs at a time, so times compare."""
    results: list[Result] = []
    references: dict[str, Floats] = {}
    with progress.task("Comparing", len(entries) * len(splits)) as advance:
        _warm_up(contest, entries[1], splits[0])
        for entry in entries:
            answers, start = [], time.perf_counter()
            try:
                with progress.task(TERMS[entry.protection].name), progress.shown_on(_Unseen()):
                    for split in splits:
                        answers.append(contest.enter(entry, split))
                        advance(1)
            except KarakasaError as error:
                if not results:  # with no model at all, there is nothing to compare
                    raise
                results.append(replace(entry, not_run=str(error)))
                advance(len(splits) - len(answers))
                continue
            seconds = (time.perf_counter() - start) / len(splits)
            marks = board.marks([answer.predictions for answer in answers])
            sent = [astuple(answer.traffic) for answer in answers if answer.traffic]
            reference = references.get(entry.model)
            if entry.protection == "none":
                references[entry.model] = marks
            measured = replace(
                entry,
                scores={name: board.score(name, marks) for name in metrics},
                cost=None if reference is None else board.cost(metrics[0], marks, reference),
                seconds=seconds,
                traffic=Traffic(*(round(mean) for mean in np.mean(sent, 0))) if sent else None,
            )
            results.append(measured)
    return results, references


def _warm_up(contest: Contest, entry: Result, split: Split) -> None:
    """Load the libraries and kernels now, or the first results would be charged for it."""
    with suppress(KarakasaError), progress.shown_on(_Unseen()):
        contest.enter(replace(entry, k=2), replace(split, train=split.train[:_WARM_UP_ROWS]))


class _Unseen:
    """A trial's own messages, such as a budget left, would read as facts about the user's data."""

    def task(self, description: str, total: float | None) -> AbstractContextManager[Any]:
        return nullcontext(lambda _amount: None)

    def announce(self, message: str) -> None:
        pass


def _choices(results: Sequence[Result], tolerance: float) -> Iterator[Result]:
    for protection in TERMS:
        costs = [(r.cost.value, r) for r in results if r.protection == protection and r.cost]
        if cheap := [result for cost, result in costs if is_within(cost, tolerance)]:
            yield max(cheap, key=lambda result: result.k or -(result.epsilon or 0))
        elif costs:
            yield min(costs, key=lambda pair: pair[0])[1]


def _cautions(whole: Trial, used: int, useless: Sequence[str], *, drafted: bool) -> Iterator[str]:
    if drafted:
        yield (
            "No schema was given, so the trial's was read off the training rows. It is not fit to "
            "publish, and a public one may do worse. Write one, and compare again with --schema."
        )
    if used < whole.rows.height:
        yield (
            f"This is a sample of {used:,} of the {whole.rows.height:,} rows. More rows usually "
            "lose less, most of all under noise. --max-rows raises the cap."
        )
    if (most := int(np.bincount(whole.owners).max())) > 1:
        yield (
            f"People have up to {most:,} rows each. k-anonymity keeps them all. The other "
            "protections use one random row of each person, which is part of their cost."
        )
    if useless:
        yield (
            f"Even unprotected, a model ({'; '.join(useless)}) is not clearly better than the "
            "baseline, so a small cost against it says little."
        )
