"""With a target, categories keep their members' mean score, and give nobody's label away."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import karakasa
from karakasa.anonymity.centres import recode
from karakasa.anonymity.points import fit_axes
from karakasa.anonymity.promise import Secret
from karakasa.anonymity.steering import CELLS_A_VARIANCE, fit_scores, steer


def answers(rows, seed=0, columns=8):
    """Questions with three answers each, and a label that says whether most of them lean to yes."""
    codes = np.random.default_rng(seed).integers(3, size=(rows, columns))
    frame = pl.DataFrame(np.array(["no", "maybe", "yes"])[codes].tolist(), orient="row")
    return frame, (codes.sum(axis=1) > columns).astype(np.int32)


def centres(frame, groups, labels=None, person=None):
    target = None if labels is None else Secret("y", labels, labels, ordered=False)
    return recode(frame, fit_axes(frame, person, 2), groups.astype(np.int32), person, target)


def test_no_single_change_is_left_that_would_pay():
    rng = np.random.default_rng(0)
    shares = -np.sort(-rng.dirichlet(np.ones(3), (4, 30)))
    scores = rng.normal(0, 0.4, (4, 3, 2))
    options = {"group": np.arange(30).repeat(3), "code": np.tile(np.arange(3), 30)}
    ballots = {str(at): pl.DataFrame({**options, "share": shares[at].ravel()}) for at in range(4)}
    chosen = np.array(list(steer(ballots, dict(zip(ballots, scores, strict=True))).values()))

    def cost(group, codes):
        error = scores[range(4), codes].sum(axis=0) - np.tensordot(shares[:, group], scores, 2)
        return CELLS_A_VARIANCE * error @ error - shares[range(4), group, codes].sum()

    assert chosen.any()
    for group, column, code in product(range(30), range(4), range(3)):
        other = np.where(np.arange(4) == column, code, chosen[:, group])
        assert cost(group, chosen[:, group]) <= cost(group, other) + 1e-8


def test_a_group_shows_only_values_that_its_members_hold():
    frame, labels = answers(600)
    groups = np.arange(600) // 3
    steered = centres(frame, groups, labels)
    assert not steered.equals(centres(frame, groups))
    for name in frame.columns:
        assert np.bincount(groups, (frame[name] == steered[name]).to_numpy()).min() >= 1


@pytest.mark.parametrize(("rows", "person"), [(400, None), (1200, np.arange(1200) // 3)])
def test_a_score_is_never_fitted_to_few_people(rows, person):
    frame, labels = answers(rows)
    groups = np.arange(rows) // 10
    assert centres(frame, groups, labels, person).equals(centres(frame, groups, None, person))


def test_a_model_learns_more_from_a_release_that_names_its_target():
    (frame, labels), (new, truth) = answers(1000), answers(4000, seed=1)

    def accuracy(**role):
        release = karakasa.anonymize(frame.with_columns(y=labels), k=25, **role)
        return np.mean(karakasa.train(release, target="y").predict(new) == truth)

    assert accuracy(target="y") > accuracy(sensitive="y") + 0.03


@pytest.mark.parametrize("flipped", [0.1, 0.25, 0.5])
def test_the_score_itself_would_not_help_to_guess_a_known_persons_label(flipped):
    """The attacker knows everyone's values and group, and the rule but for the flipped labels.

    Steered centres can show no more than the score. Fitted to chance, it would add over 0.02.
    """
    gains, groups = [], np.arange(500) // 25
    for seed in range(6):
        frame, rule = answers(500, seed)
        labels = rule ^ (np.random.default_rng([seed, 1]).random(500) < flipped)
        axes = fit_axes(frame, None, 2)
        adds = fit_scores(frame, axes, Secret("y", labels, labels, ordered=False), None)
        score = sum((adds[n][axes[n].codes(frame[n]), 0] for n in adds), np.zeros(500))
        clues = np.column_stack([rule, (np.bincount(groups, labels) / 25)[groups], score])
        without, with_score = (
            roc_auc_score(labels, LinearRegression().fit(known, labels).predict(known))
            for known in (clues[:, :2], clues)
        )
        gains.append(with_score - without)
    assert np.mean(gains) < 0.02
