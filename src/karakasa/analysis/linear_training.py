"""Training the linear models, and measuring them on rows that they did not see."""

import math
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from karakasa import progress
from karakasa.analysis.examples import prepare
from karakasa.analysis.sources import MOST_NUMERIC_LABELS, Source, is_quantity
from karakasa.errors import InputError
from karakasa.mining.cases import Cases, Splits
from karakasa.mining.features import Floats, significant
from karakasa.mining.hinge import solve_each_class
from karakasa.mining.least_squares import fit_regression, squared_error
from karakasa.mining.likelihood import fit_classifier
from karakasa.mining.linear import LinearModel, Quality, best_class
from karakasa.mining.matrices import apply
from karakasa.tables.table import Kind, Table

# A number with more values than this might be a quantity, so the user is told what was assumed.
FEW_GRADES = 5


def train_linear(
    source: Source,
    target: str,
    model: Literal["svm", "robust-svm", "linear"],
    person: str | None = None,
    radius: float | None = None,
) -> LinearModel:
    """Fit one of the linear models to a plain table or a release."""
    _check_target(source.table, target, model)
    if model == "robust-svm":
        radius = _radius(source, radius)
    with progress.task("Preparing"):
        examples = prepare(source, target, person, numeric=model == "linear")
    cases, notes = examples.cases, source.table.notes + examples.notes
    if source.table.kind(target) is Kind.NUMBER and len(examples.labels or ()) > FEW_GRADES:
        notes += (f"Each value of {target} is a label. If it is a quantity, use --model linear.",)
    splits = cases.splits()
    # NumPy and SciPy each bring a pool of threads. On small products the two fight for the cores.
    with progress.task("Training"), threadpool_limits(1, "blas"):
        if radius is not None:
            fitted, *by_split = (
                _fit_robust(one, radius) for one in (cases, *(s[0] for s in splits))
            )
        else:
            fit = fit_regression if model == "linear" else fit_classifier
            fitted, by_split = fit(cases, splits)
    if radius is not None and not fitted[:-1].any():
        notes += (
            "At this radius the best worst case ignores every column, so the model always "
            "gives one label. Leave out --model for the default, which does not.",
        )
    quality = None
    if not splits:
        notes += ("There are too few groups or people to measure the model's quality.",)
    elif model == "linear":
        quality = _regression_quality(splits, by_split, examples.step)
    else:
        quality = _classifier_quality(splits, by_split)
    fitted = fitted * examples.step
    return LinearModel(
        model=model,
        target=target,
        labels=examples.labels,
        features=examples.features,
        weights=tuple(tuple(significant(w, 6) for w in row) for row in fitted[:-1].T),
        intercepts=tuple(fitted[-1] + examples.level),
        trained_on="plain" if source.release is None else "release",
        radius=radius,
        quality=quality,
        notes=notes,
    )


def _check_target(table: Table, target: str, model: str) -> None:
    kind = table.kind(target)
    if kind is Kind.DATE and table.frame[target].n_unique() > MOST_NUMERIC_LABELS:
        raise InputError(
            f"{target!r} holds many dates or times, and a model predicts a label or a number.",
            "Choose another target, such as a number of days.",
        )
    if model == "linear" and kind is not Kind.NUMBER:
        raise InputError(
            f"--model linear predicts a number, and {target!r} is a {kind}.",
            "Leave out --model to train a classifier.",
        )
    if model != "linear" and table.frame[target].dtype.is_float() and is_quantity(table, target):
        raise InputError(
            f"{target!r} is a quantity with many values, not a set of labels.",
            "Use --model linear.",
        )


def _radius(source: Source, given: float | None) -> float:
    if given is not None:
        if not 0 <= given < math.inf:
            raise InputError(f"--radius must be a finite number, 0 or more, not {given}.")
        return given
    if source.release is None or source.release.displacement is None:
        raise InputError(
            "--model robust-svm takes its radius from the manifest of a microaggregated release, "
            "and this table has none.",
            "Give --radius, or leave out --model.",
        )
    return float(source.release.displacement.mean_distance)


def _fit_robust(cases: Cases, radius: float) -> Floats:
    case, label = np.nonzero(cases.totals)
    weights = cases.totals[case, label]
    return solve_each_class(cases.rows[case], label, cases.totals.shape[1], weights, radius)


def _classifier_quality(splits: Splits, coefficients: list[Floats]) -> Quality:
    totals = np.vstack([test.totals for _, test in splits])
    scores = [apply(test.rows, at) for (_, test), at in zip(splits, coefficients, strict=True)]
    chosen = best_class(np.vstack(scores))
    right = np.bincount(chosen, totals[np.arange(len(chosen)), chosen], totals.shape[1])
    rows = totals.sum(axis=0)
    return Quality(
        folds=len(splits),
        accuracy=round(right.sum() / rows.sum(), 3),
        balanced_accuracy=round((right[rows > 0] / rows[rows > 0]).mean(), 3),
        majority_accuracy=round(rows.max() / rows.sum(), 3),
    )


def _regression_quality(splits: Splits, coefficients: list[Floats], step: float) -> Quality:
    rows, error, baseline = 0.0, 0.0, 0.0
    for (train, test), at in zip(splits, coefficients, strict=True):
        mean_only = np.zeros_like(at)
        mean_only[-1] = train.totals[:, 0].sum() / train.sizes.sum()
        rows += test.sizes.sum()
        error += squared_error(test, at)
        baseline += squared_error(test, mean_only)
    return Quality(
        folds=len(splits),
        rmse=significant(step * math.sqrt(error / rows), 3),
        baseline_rmse=significant(step * math.sqrt(baseline / rows), 3),
    )
