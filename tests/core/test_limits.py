"""A limit that runs out proves nothing, stops no other row, and says what would settle it."""

import itertools
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from simple_models import linear, one, statuses
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import resp
from resp import ActionSet, Binary, Integer, Linear, Link, Real
from resp.engine.reach.highs import Status, minimise
from resp.engine.reach.steps import StepVariables

SHARED = ActionSet(
    dict.fromkeys("abc", Real(min=0, max=12)),
    [Linear(terms={"a": 2, "b": 1}, max=12), Linear(terms={"a": 1, "b": 2}, max=12)],
)
START = one(a=1.0, b=1.0, c=1.0)
ONE_TRY = resp.Budget(points=1)


def by_solver(cut):
    """With one node, only an integer program can tell that the sum reaches 20 and no more."""
    budget = resp.Budget(points=1, nodes=1)
    return resp.explain(linear(-cut, a=1, b=1, c=1), START, SHARED, budget=budget)


def fail_the_search(monkeypatch, fail):
    """Let `fail` stand in for each solve that has a goal. The check on staying put has none."""
    solve = cp.Problem.solve

    def patched(problem, **options):
        has_goal = problem.objective.variables()
        return fail(solve, problem, options) if has_goal else solve(problem, **options)

    monkeypatch.setattr(cp.Problem, "solve", patched)


def test_the_solver_settles_these_rows_when_it_works():
    assert [by_solver(cut).status.item() for cut in (19.9, 20.1)] == ["joint", "fixed"]


@pytest.mark.parametrize("error", [cp.SolverError, ValueError, KeyError])
@pytest.mark.parametrize("cut", [19.9, 20.1])
def test_a_solver_error_proves_nothing(error, cut, monkeypatch):
    def fail(solve, problem, options):
        raise error("HiGHS")

    fail_the_search(monkeypatch, fail)
    assert by_solver(cut).status.item() == "undetermined"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cut", [19.9, 20.1])
def test_a_time_limit_proves_nothing(cut, monkeypatch):
    def hurry(solve, problem, options):
        return solve(problem, **options | {"time_limit": 1e-12, "presolve": "off"})

    fail_the_search(monkeypatch, hurry)
    result = by_solver(cut)
    assert result.status.item() == "undetermined" and "Budget.seconds" in result.evidence.item()


def test_a_time_limit_leaves_no_vector_that_is_not_a_solution():
    z, weights = (
        cp.Variable(60, boolean=True),
        np.random.default_rng(0).integers(100, 1000, (5, 60)),
    )
    halves = weights @ z == weights.sum(axis=1) // 2
    assert minimise(cp.sum(z), [halves], seconds=1e-3) is Status.UNKNOWN


def test_a_program_that_forbids_staying_proves_nothing(monkeypatch):
    write = StepVariables.__init__

    def with_a_false_rule(steps, *arguments):
        write(steps, *arguments)
        steps.constraints.append(steps.variables <= -0.05)

    monkeypatch.setattr(StepVariables, "__init__", with_a_false_rule)
    assert by_solver(19.9).status.item() == "undetermined"
    with pytest.raises(resp.BudgetError, match="gave up"):
        ActionSet({"a": Integer(min=0, max=3)}).reachable({"a": 2}, "mip")


def test_an_exhausted_node_budget_proves_nothing():
    names = list("abcdef")
    X = pd.DataFrame(itertools.product([0, 1], repeat=6), columns=names)
    needle = (X == [1, 0, 1, 0, 1, 1]).all(axis=1)
    model = RandomForestClassifier(3, bootstrap=False, random_state=0).fit(X, needle.astype(int))
    actions = ActionSet(dict.fromkeys(names, Binary()))
    assert statuses(model, X[:1], actions, budget=ONE_TRY) == ["joint"]
    result = resp.explain(model, X[:1], actions, budget=resp.Budget(points=1, nodes=1))
    assert result.status.item() == "undetermined" and "Budget.nodes" in result.evidence.item()


def test_the_solver_takes_over_where_the_nodes_run_out():
    X = pd.DataFrame(itertools.product([0.0, 12], repeat=3), columns=list("abc"))
    model = DecisionTreeClassifier(random_state=0).fit(X, X["a"] + X["b"] > 20)
    shared = ActionSet(SHARED.features, [Linear(terms=dict.fromkeys("abc", 1), max=11)])
    result = resp.explain(model, X[:1], shared, budget=resp.Budget(points=1, nodes=1))
    assert result.status.item() == "fixed" and "integer program" in result.evidence.item()


def test_the_evidence_says_what_would_settle_the_row():
    def never(X):
        return X["a"] > 99

    actions = ActionSet({"a": Real(min=0, max=10)})
    assert "give a step to 'a'" in resp.explain(never, one(a=1.0), actions).evidence.item()
    stepped = actions.replace(a={"step": 0.5})
    short = resp.explain(never, one(a=1.0), stepped, budget=resp.Budget(points=5))
    assert "There are 21, more than Budget.points" in short.evidence.item()
    assert statuses(never, one(a=1.0), stepped, budget=resp.Budget(points=21)) == ["fixed"]


NAMES = [f"x{i:02}" for i in range(15)]


def test_a_budget_shared_by_fifteen_features():
    features = dict.fromkeys(NAMES, Real(min=0, max=1000))
    actions = ActionSet(features, [Linear(terms=dict.fromkeys(NAMES, 1), max=1500)])
    X = pd.DataFrame([dict.fromkeys(NAMES, value) for value in (99.0, 1.0)])
    model = linear(-7600, **dict.fromkeys(NAMES, 1))
    result = resp.explain(model, X, actions, budget=resp.Budget(points=100_000))
    assert result.status.tolist() == ["fixed", "fixed"]
    bounds = result.details.groupby("row")[["method", "low", "high"]].first()
    assert bounds.values.tolist() == [["partial", 0, 1], ["exact", 0, 0]]


def test_a_chain_of_fifteen_links():
    feature = Real(min=0, max=1000, max_increase=150, max_decrease=150)
    links = [Link(source=a, target=b, per_unit=0.5) for a, b in itertools.pairwise(NAMES)]
    X, model = one(**dict.fromkeys(NAMES, 5.0)), linear(-7800, **dict.fromkeys(NAMES, 1))
    assert statuses(model, X, ActionSet(dict.fromkeys(NAMES, feature), links)) == ["fixed"]


@pytest.mark.parametrize("settings", [{"side_effects": "any"}, {"method": "grid"}], ids=str)
def test_a_block_too_large_to_list_stops_no_row(settings):
    names = list("abcdefgh")
    features = dict.fromkeys(names, Integer(direction="up", max=9))
    actions = ActionSet(features, [Linear(terms=dict.fromkeys(names, 1), max=70)])
    X = pd.DataFrame([dict.fromkeys(names, value) for value in (0, 8)])
    result = resp.explain(lambda X: X["a"] == 9, X, actions, budget=ONE_TRY, **settings)
    assert result.status.tolist() == ["single", "single"]
    methods = result.details.query("feature == 'a'")["method"].tolist()
    assert methods == ["partial" if "side_effects" in settings else "exact", "exact"]
    assert result.advice().query("feature == 'a'")["suggested"].tolist() == [9, 9]


def test_memory_follows_the_budget():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 1000, (64, 100))).add_prefix("x")
    actions = ActionSet(dict.fromkeys(X.columns[:10], Integer(min=0, max=1000)))
    model = linear(-100, **dict.fromkeys(X, 0.001))
    tracemalloc.start()
    try:
        found = statuses(model, X, actions, budget=resp.Budget(memory_mb=16))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert set(found) == {"fixed"} and peak < 5 * 16 * 2**20


def test_solving_leaves_the_warning_filters_alone(monkeypatch):
    features = dict.fromkeys("ab", Integer(min=0, max=3))
    actions = ActionSet(features, [Linear(terms={"a": 1, "b": 1}, max=4)])
    before, seen, solve = list(warnings.filters), [], cp.Problem.solve

    def watched(problem, **options):
        seen.append(list(warnings.filters))
        return solve(problem, **options)

    monkeypatch.setattr(cp.Problem, "solve", watched)
    with ThreadPoolExecutor(2) as pool:
        lists = pool.map(lambda a: actions.reachable({"a": a, "b": 0}, "mip"), range(2))
        assert list(map(len, lists)) == [13, 13]
    assert all(filters == before for filters in [*seen, warnings.filters])
