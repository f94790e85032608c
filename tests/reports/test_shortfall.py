"""Each route to the shortfall is compared with Shapley's definition, written out plainly."""

import itertools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import resp
from resp.reports import shortfall
from resp.reports.shortfall import log_odds, shortfalls

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "income": RNG.normal(size=400).round(1),
        "debt": RNG.integers(0, 4, 400),
        "home": RNG.choice(["rent", "own"], 400),
        "age": np.where(RNG.random(400) < 0.2, np.nan, RNG.integers(20, 24, 400)),
        "unread": RNG.integers(0, 9, 400),
    }
)
FACTORS = {"money": ["income", "debt"], "home": ["home"], "age": ["age"], "unread": ["unread"]}


def scorecard(X):
    return (X.income - X.debt**2 / 3 + (X.home == "own") - X.age.isna()).to_numpy(float)


def tangled(X):
    return scorecard(X) + ((X.home == "own") * X.income * X.age.fillna(19).sub(21)).to_numpy()


def by_definition(score, applicants, reference):
    """The average, over all orders, of how far each factor lowers the reference's mean score."""
    values = np.zeros((len(applicants), len(FACTORS)))
    orders = list(itertools.permutations(enumerate(FACTORS.values())))
    for row, applicant in enumerate(applicants.to_dict("records")):
        for order in orders:
            hybrids = reference
            for j, columns in order:
                after = hybrids.assign(**{column: applicant[column] for column in columns})
                values[row, j] += score(hybrids).mean() - score(after).mean()
                hybrids = after
    return values / len(orders)


@pytest.mark.parametrize(
    ("score", "size", "how"), [(scorecard, 400, "additive"), (tangled, 100, "exact Shapley")]
)
def test_exact_routes(score, size, how):
    applicants, reference = PEOPLE.iloc[[0, 1, 0]], PEOPLE.iloc[:size]
    found = shortfalls([score], applicants, reference, FACTORS)
    assert found.how == how
    np.testing.assert_allclose(found.values, by_definition(score, applicants, reference), atol=1e-9)


def test_a_logistic_function_adds_up_in_log_odds():
    def chance(X):
        return 1 / (1 + np.exp(-scorecard(X)))

    found = shortfalls([chance, log_odds(chance)], PEOPLE[:3], PEOPLE, FACTORS)
    exact = shortfalls([scorecard], PEOPLE[:3], PEOPLE, FACTORS)
    np.testing.assert_allclose(found.values, exact.values, atol=1e-9)


def test_sampling_names_no_factor_that_helped_and_misses_few_that_hurt(monkeypatch):
    found = shortfalls([tangled], PEOPLE[:100], PEOPLE, FACTORS)
    monkeypatch.setattr(shortfall, "EXACT_HYBRIDS", 10**6)
    exact = shortfalls([tangled], PEOPLE[:100], PEOPLE, FACTORS)
    assert (found.how, exact.how) == ("sampled Shapley", "exact Shapley")
    named = found.values > found.noise
    assert (exact.values[named] > 0).all()
    assert named[exact.values > 0.3].mean() > 0.95
    assert (np.abs(found.values - exact.values) <= found.noise).mean() > 0.97


def test_an_estimate_does_not_depend_on_the_batch(monkeypatch):
    whole = shortfalls([tangled], PEOPLE[:9], PEOPLE, FACTORS).values
    monkeypatch.setattr(shortfall, "BATCH_CELLS", 6000)
    shuffled = PEOPLE.iloc[::-1, ::-1]
    part = shortfalls([tangled], shuffled.loc[[8, 3]], shuffled, FACTORS).values
    np.testing.assert_allclose(part, whole[[8, 3]])


@pytest.mark.parametrize("seed", range(3))
def test_trees_give_the_values_that_asking_the_model_gives(seed, monkeypatch):
    table = PEOPLE.assign(home=PEOPLE["home"] == "own")
    model = RandomForestClassifier(5, random_state=seed).fit(table, tangled(PEOPLE) > -1)
    actions = resp.ActionSet({"debt": resp.Integer(min=0, max=3)})
    trees = resp.explain(model, table, actions, target=True)._problem.model
    arguments = [lambda X: model.predict_proba(X)[:, 1]], table[:20], table[100:], FACTORS

    exact = shortfalls(*arguments, trees=trees)
    alone = shortfalls(arguments[0], table[7:8], table[100:][::-1], FACTORS, trees=trees)
    assert exact.how == "exact Shapley" and (alone.values == exact.values[7]).all()
    monkeypatch.setattr(shortfall, "EXACT_LEAVES", 0)
    sampled, asked = shortfalls(*arguments, trees=trees), shortfalls(*arguments)
    assert sampled.how == "sampled Shapley"
    np.testing.assert_allclose(
        [sampled.values, sampled.noise], [asked.values, asked.noise], atol=1e-9
    )
    monkeypatch.setattr(shortfall, "EXACT_HYBRIDS", 10**6)
    np.testing.assert_allclose(exact.values, shortfalls(*arguments).values, atol=1e-9)


def test_a_wide_scorecard_is_taken_apart_within_the_memory_budget():
    """The hybrids for every value of every factor, held at once, would take 200 MB."""
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(2_000, 80))).add_prefix("x")
    factors = {name: [name] for name in X}
    tracemalloc.start()
    try:
        found = shortfalls([lambda rows: rows.to_numpy().sum(axis=1)], X, X, factors, cells=100_000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.how == "additive"
    np.testing.assert_allclose(found.values, X.mean() - X, atol=1e-9)
    assert peak < 30 * 2**20
