from itertools import combinations
from math import comb

import numpy as np
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st

from broadsheet.bundle.manifest import FEED, SLATE, Bundle
from broadsheet.bundle.scorer import Pairs, Scorer
from broadsheet.bundle.towers import UserInputs, UserTower
from broadsheet.explanation.attribution import Attributor, Scored
from broadsheet.explanation.shapley import pooling_matrix, sampled_coalitions
from broadsheet.signals.live import GROUPS, SIGNALS


def enumerated(weights, values):
    def worth(members):
        return np.average(values[[0, *members]], weights=weights[[0, *members]])

    players = range(1, len(weights))
    return [
        sum(
            (worth([*others, player]) - worth(others)) / (len(players) * comb(len(players) - 1, size))
            for size in range(len(players))
            for others in combinations(set(players) - {player}, size)
        )
        for player in players
    ]


def closed_form(weights, values):
    return pooling_matrix(weights.astype(np.float32)) @ (values[1:] - values[0])


@given(st.lists(st.tuples(st.floats(-4, 4), st.floats(-1, 1)), min_size=1, max_size=8))
def test_the_closed_form_equals_full_enumeration(players):
    logits, values = np.array(players).T
    np.testing.assert_allclose(
        closed_form(np.exp(logits), values), enumerated(np.exp(logits), values), atol=1e-4
    )


@given(st.integers(0, 2**32), st.integers(1, 50), st.floats(0, 3))
def test_the_values_of_a_long_history_sum_to_its_worth(seed, clicks, spread):
    rng = np.random.default_rng(seed)
    weights, values = np.exp(rng.normal(0, spread, clicks + 1)), rng.uniform(-2, 10, clicks + 1)
    total = values[0] + closed_form(weights, values).sum()
    assert total == pytest.approx(np.average(values, weights=weights), abs=5e-4)


@pytest.mark.parametrize("head", [FEED, SLATE])
def test_every_contribution_agrees_with_shap_on_the_whole_exported_model(bundle, head):
    rng, bundle, clicks = np.random.default_rng(0), Bundle(bundle), 5
    history, [article] = np.split(rng.normal(0, 1 / 8, (clicks + 1, 64)).astype(np.float32), [clicks])
    attributor, scorer = Attributor(bundle, head), Scorer(bundle, head, "cpu")
    topic_weights = np.float32([0.6, 0.2])
    signals = (attributor.reference + rng.normal(0, 1, len(SIGNALS))).astype(np.float32)
    weights, values = UserTower(bundle, head).attention(history)

    def score(present):
        in_history, in_topics, in_groups = np.split(present.astype(bool), [clicks, clicks + 2], axis=1)
        kept = weights * np.insert(in_history, 0, True, axis=1)
        in_signals = in_groups.repeat([len(names) for names in GROUPS.values()], axis=1)
        in_signals = np.pad(
            in_signals, ((0, 0), (0, len(SIGNALS) - in_signals.shape[1])), constant_values=True
        )
        pairs = Pairs(
            kept @ values / kept.sum(1, keepdims=True),
            np.tile(article, (len(present), 1)),
            topic_weights * in_topics,
            np.where(in_signals, signals, attributor.reference),
        )
        return scorer.score([pairs])[0].astype(float)

    everyone = np.ones((1, clicks + 2 + len(GROUPS)))
    oracle = shap.KernelExplainer(score, 0 * everyone)
    expected = oracle.shap_values(everyone, nsamples=2**everyone.size, l1_reg=False, silent=True)
    ours = attributor(
        Scored(UserInputs(history), article[None], np.array([[1, 2]]), topic_weights[None], signals[None])
    )
    np.testing.assert_allclose(
        np.hstack([ours.clicks, ours.topics, np.array([*ours.groups.values()]).T]), expected, atol=2e-4
    )
    assert ours.base[0] == pytest.approx(oracle.expected_value, abs=1e-5)


@pytest.mark.parametrize(("players", "error"), [(0, 0), (1, 1e-5), (8, 1e-5), (12, 0.1)])
def test_sampled_values_are_exact_for_few_players_and_close_to_shaps_enumeration_for_more(players, error):
    mixing = np.random.default_rng(0).normal(0, 0.3, (players, 5))

    def worth(members):
        return np.tanh(members @ mixing + 0.3).sum(1)

    members, matrix = sampled_coalitions(players, 256)
    values = matrix @ worth(members)
    assert values.sum() == pytest.approx(np.diff(worth(np.repeat([[0], [1]], players, 1)))[0], abs=1e-5)
    if players:
        oracle = shap.KernelExplainer(worth, np.zeros((1, players)))
        exact = oracle.shap_values(np.ones(players), nsamples=2**players, l1_reg=False)
        assert np.linalg.norm(values - exact) <= error * np.linalg.norm(exact)


def test_sampled_values_for_fifty_attended_clicks_are_close_to_the_closed_form():
    rng = np.random.default_rng(0)
    weights, values = np.float32([1e-3, *rng.lognormal(0, 0.5, 50)]), rng.normal(size=(50, 20))
    members, matrix = sampled_coalitions(50, 1_024)
    worths = (members * weights[1:]) @ values / (members @ weights[1:] + weights[0])[:, None]
    exact = pooling_matrix(weights) @ values
    assert np.linalg.norm(matrix @ worths - exact) < 0.15 * np.linalg.norm(exact)
