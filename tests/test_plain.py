"""The small version equals brute force and the engine, and never guesses."""

import itertools
import json
import random
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from typing import Literal

import brute_force
import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from random_cases import SEEDS, jumpy_model, random_case
from sklearn.linear_model import LogisticRegression

import resp
from resp import plain
from resp.actions.constraints import Group
from resp.actions.rules import Span, always

CASES = json.loads((Path(__file__).parent / "core" / "cases.json").read_text())
SAVE = resp.ActionSet({"savings": resp.Integer(min=0, max=3)})
PAIR = resp.ActionSet(dict.fromkeys("ab", resp.Integer(min=0, max=3)))


def never(X):
    return np.zeros(len(X), dtype=bool)


def lines(points):
    """The points in an order and a spelling in which two lists can be compared."""
    table = pd.DataFrame(points).astype(object)
    return sorted(table.where(table.notna(), -99).to_numpy().tolist())


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_worked_cases(case):
    actions = resp.ActionSet.from_dict(case["actions"])
    status, scores = plain.explain(lambda X: X.eval(case["approve_if"]), actions, case["row"])
    assert status == case["status"]
    if status == "invalid":
        assert scores.isna().all()
        with pytest.raises(resp.DataError, match="breaks a rule"):
            plain.reachable(actions, case["row"])
    else:
        expected = {name: float(Fraction(score)) for name, score in case["scores"].items()}
        assert scores.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(SEEDS // 2))
def test_random_cases_equal_brute_force_and_the_engine(seed):
    spec, rows = random_case(seed, n_rows=2)
    actions, model = resp.ActionSet.from_dict(spec), jumpy_model(spec, seed)
    result = resp.explain(model, pd.DataFrame(rows), actions)
    for at, row in enumerate(rows):
        status, scores = plain.explain(model, actions, row)
        truth = brute_force.explain(spec, row, lambda points: model(pd.DataFrame(points)))
        assert status == truth[0] == result.status[at]
        if status in ("approved", "invalid"):
            assert scores.isna().all()
            continue
        assert scores.to_dict() == pytest.approx(truth[1])
        assert scores.to_dict() == pytest.approx(result.scores.loc[at].to_dict())
        points = plain.reachable(actions, row)
        assert lines(points) == lines([new for new, _ in brute_force.reachable(spec, row)])
        assert lines(points) == lines(actions.reachable(row))
        assert lines(points[:1]) == lines([row])


@pytest.mark.parametrize("power", [-9, -2, 0, 4, 9])
@pytest.mark.parametrize("seed", range(4))
def test_decimals_of_any_size_equal_a_count_in_whole_numbers(power, seed):
    """wage + other = total, where wage pushes total, and 3 wage - 2 other is capped."""
    rng = random.Random(seed)
    wage, other = rng.randrange(10**6), rng.randrange(10**6)
    wage_step, other_step = rng.choice([(10, 25), (7, 7), (1, 3)])
    cap = 3 * (wage + wage_step) - 2 * other  # some points lie on each edge
    top = wage + 3 * wage_step

    def real(count):
        return float(f"{count}e{power}")

    expected = []
    for i, j in itertools.product(range(4), range(-2, 1)):
        w, o = wage + i * wage_step, other + j * other_step
        if 3 * w - 2 * o <= cap:
            expected.append([real(w), real(o), real(w + o)])
    actions = resp.ActionSet(
        {
            "wage": resp.Real(direction="up", step=real(wage_step), max=real(top)),
            "other": resp.Real(
                direction="down", step=real(other_step), max_decrease=real(2 * other_step)
            ),
            "total": resp.Real(direction="down", step=real(other_step), max_decrease=real(99)),
        },
        [
            resp.Link(source="wage", target="total", per_unit=1),
            resp.Linear(terms={"wage": 1, "other": 1, "total": -1}, min=0, max=0),
            resp.Linear(terms={"wage": 3, "other": -2}, max=real(cap)),
        ],
    )
    row = {"wage": real(wage), "other": real(other), "total": real(wage + other)}
    assert lines(plain.reachable(actions, row)) == sorted(expected)


@pytest.mark.parametrize("start", [0.3, 0.1 + 0.2, np.float32(0.3)])
def test_float_noise_loses_no_point_at_an_edge(start):
    actions = resp.ActionSet({"use": resp.Real(min=0, max=0.5, step=0.1)})
    points = plain.reachable(actions, {"use": start})["use"]
    assert sorted(points[1:]) == list(np.array([0, 0.1, 0.2, 0.4, 0.5], type(start)))


def test_twelve_months_make_a_year():
    actions = resp.ActionSet(
        {"months": resp.Integer(max=20, direction="up"), "years": resp.Real(mutable=False, max=1)},
        [resp.Link(source="months", target="years", per_unit=1 / 12)],
    )
    status, scores = plain.explain(lambda X: X.years >= 1, actions, {"months": 0, "years": 0})
    assert (status, scores.to_dict()) == ("single", {"months": 1 / 12, "years": 0})


def test_a_limit_between_two_steps_admits_only_the_inner_one():
    actions = SAVE.with_constraints(resp.Linear(terms={"savings": 2}, min=1, max=5))
    assert lines(plain.reachable(actions, {"savings": 1})) == [[1], [2]]


def test_whole_numbers_are_exact_and_a_generous_bound_costs_nothing():
    big = 10**14
    actions = resp.ActionSet(
        dict.fromkeys("ab", resp.Integer(direction="up", max_increase=2, max=1e18)),
        [resp.Linear(terms={"a": 1, "b": 1}, max=2 * big + 1)],
    )
    points = plain.reachable(actions, {"a": big, "b": big})
    assert lines(points - big) == [[0, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize("form", [lambda X: X, lambda X: X.iloc[0], lambda X: dict(X.iloc[0])])
def test_a_row_in_any_form_keeps_its_other_columns_and_its_types(form):
    X = pd.DataFrame({"name": "Ada", "home": "rent", "flag": False, "ratio": np.pi}, index=[7])
    actions = resp.ActionSet(
        {
            "flag": resp.Binary(),
            "home": resp.Category(values=["own", "rent"]),
            "ratio": resp.Real(mutable=False),
        }
    )
    points = plain.reachable(actions, form(X))
    pd.testing.assert_frame_equal(points[:1], X.reset_index(drop=True))
    assert lines(points) == lines(actions.reachable(form(X)))


def test_answers_in_another_order_are_matched_to_their_rows():
    def approves(X):
        return X.sort_values("a", ascending=False).a >= 2

    assert plain.explain(approves, PAIR, {"a": 0, "b": 0})[1].to_dict() == {"a": 2 / 3, "b": 0}


@pytest.mark.parametrize("value", [1.5, "two", np.inf])
def test_a_value_of_the_wrong_kind_is_invalid(value):
    assert plain.explain(never, SAVE, {"savings": value})[0] == "invalid"
    with pytest.raises(resp.DataError, match="is no value of 'savings'"):
        plain.reachable(SAVE, {"savings": value})


def after_one_solve(monkeypatch, fault):
    """The first solve is sound, so that an early end would leave a list that looks whole."""
    solve, calls = cp.Problem.solve, itertools.count()

    def faulty(problem, **options):
        return fault(solve, problem, options) if next(calls) else solve(problem, **options)

    monkeypatch.setattr(cp.Problem, "solve", faulty)


@pytest.mark.parametrize("error", [cp.SolverError, ValueError])
def test_a_solver_error_is_no_proof(monkeypatch, error):
    def fail(*_):
        raise error("out of order")

    after_one_solve(monkeypatch, fail)
    with pytest.raises(resp.BudgetError, match="solver failed.*out of order"):
        plain.explain(never, SAVE, {"savings": 0})


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_a_time_limit_is_no_proof(monkeypatch):
    monkeypatch.setattr(plain, "SECONDS_PER_SOLVE", 0.0)
    with pytest.raises(resp.BudgetError, match="did not finish"):
        plain.explain(never, SAVE, {"savings": 0})


@pytest.mark.parametrize("code", [0, 0.3])
def test_a_point_that_the_solver_lets_through_is_not_believed(code):
    """A program cannot say "anything but this real number"."""
    actions = resp.ActionSet({"a": resp.Real(min=-0.3, max=0.4, step=0.1, special=[code])})
    expected = {-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3, 0.4} - {code}
    assert sorted(plain.reachable(actions, {"a": -0.3})["a"]) == sorted(expected)


def test_a_list_without_staying_put_is_no_proof(monkeypatch):
    monkeypatch.setattr(plain, "solve", lambda constraints: False)
    with pytest.raises(resp.BudgetError, match="lost a point"):
        plain.explain(never, SAVE, {"savings": 0})


@pytest.mark.parametrize(
    ("limit", "enough", "message"),
    [("MOST_VALUES", 4, "3 values"), ("MOST_SOLVES", 5, "4 solves"), ("MOST_POINTS", 16, "15 po")],
)
def test_an_unfinished_list_is_no_proof(monkeypatch, limit, enough, message):
    monkeypatch.setattr(plain, "BATCH", 1)
    monkeypatch.setattr(plain, limit, enough)
    assert plain.explain(never, PAIR, {"a": 0, "b": 0})[0] == "fixed"
    monkeypatch.setattr(plain, limit, enough - 1)
    with pytest.raises(resp.BudgetError, match=f"over {message}.*resp.explain"):
        plain.explain(never, PAIR, {"a": 0, "b": 0})


def one_real(**keys):
    return resp.ActionSet({"a": resp.Real(direction="up", max_increase=1, **keys)})


def test_a_step_that_rounding_would_hide_is_invalid():
    assert plain.explain(never, one_real(step=0.5), {"a": 1e17})[0] == "invalid"


def test_a_rule_may_mix_very_different_sizes():
    actions = PAIR.with_constraints(resp.Linear(terms={"a": 1e7, "b": 1}, max=1e7))
    expected = [[0, 0], [0, 1], [0, 2], [0, 3], [1, 0]]
    assert lines(plain.reachable(actions, {"a": 0, "b": 0})) == expected


@pytest.mark.parametrize(
    ("actions", "row", "message"),
    [
        (one_real(), {"a": 0}, "'a' is continuous.*Give it a step"),
        ("actions.toml", {"a": 0}, "must be an ActionSet, not a str"),
        (PAIR, {"a": 0}, "missing 'b'"),
        (PAIR, [0, 0], "must be a DataFrame"),
        (PAIR, pd.DataFrame({"a": [0, 1], "b": 0}), "One row is needed"),
        (PAIR, pd.DataFrame([[0, 0, 1]], columns=list("abb")), "'b' is duplicated"),
    ],
)
def test_what_is_not_covered_is_refused(actions, row, message):
    with pytest.raises(resp.RespError, match=message):
        plain.explain(never, actions, row)


@pytest.mark.parametrize(
    "approves", [object(), lambda X: X.savings / 10, lambda X: X.savings, lambda X: False]
)
def test_only_a_yes_or_no_for_each_row_is_an_answer(approves):
    with pytest.raises(resp.ModelError, match="approves must"):
        plain.explain(approves, SAVE, {"savings": 0})


def test_the_core_loads_nothing_of_the_engine():
    code = (
        "import sys, resp; german = resp.datasets.load('german');"
        "status, _ = resp.plain.explain_all(lambda X: X.Age > 99, german.actions, german.X[:1]);"
        "print(*status, *(m for m in sys.modules if m.startswith(('resp.engine', 'numba'))))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["fixed"]


@pytest.mark.parametrize("name", ["german", "heloc", "givemecredit"])
def test_a_table_of_the_paper_gets_the_engines_answers(name):
    try:
        data = resp.datasets.load(name)
    except resp.datasets.DataUnavailableError:
        pytest.skip("the data are not on this machine")
    model = LogisticRegression(max_iter=2000).fit(data.X[:5000], data.y[:5000])
    X = data.X.sample(40, random_state=0)
    threshold = np.quantile(model.predict_proba(X)[:, 1], 0.8) + 1e-6
    result = resp.explain(model, X, data.actions, threshold=threshold)

    def approves(rows):
        return model.predict_proba(rows)[:, 1] >= threshold

    status, scores = plain.explain_all(approves, data.actions, X)
    assert status.tolist() == result.status.tolist() and status.index.equals(X.index)
    assert {"approved", "single"} < set(status)
    pd.testing.assert_frame_equal(scores[X.columns], result.scores, check_names=False)


def test_each_state_of_a_block_is_solved_once(monkeypatch):
    solve, calls = plain.solve, []
    monkeypatch.setattr(plain, "solve", lambda constraints: calls.append(1) or solve(constraints))
    X = pd.DataFrame({"a": [0, 0, 1, 1, 0.5], "b": [0, 1, 0, 1, 0]}, index=list("ppqrs"))
    status, _ = plain.explain_all(never, PAIR, X)
    assert status.tolist() == ["fixed"] * 4 + ["invalid"]
    assert len(calls) == 2 * 2 * (4 + 1)  # two blocks, two states, four points and a proof


def test_an_empty_table_has_no_answers():
    status, scores = plain.explain_all(never, PAIR, pd.DataFrame({"a": [], "b": []}))
    assert status.empty and scores.shape == (0, 2)


def test_the_model_sees_the_columns_in_their_own_types():
    X = pd.DataFrame({"home": pd.Categorical(["rent"], ["own", "rent"]), "a": np.float32([0.3])})
    actions = resp.ActionSet(
        {"home": resp.Category(values=["rent", "own"]), "a": resp.Real(min=0, max=0.5, step=0.1)}
    )

    def approves(rows):
        assert rows.dtypes.equals(X.dtypes)
        return (rows.home.cat.codes == 0) & (rows.a > 0.45)

    assert plain.explain(approves, actions, X)[0] == "joint"


def test_a_program_with_a_continuous_step_has_no_list():
    with pytest.raises(resp.ActionSetError, match="'a' is continuous"):
        plain.solve_and_cut(one_real().formulation({"a": 0}))


def test_a_start_far_outside_the_bounds_and_a_column_of_lists():
    X = pd.DataFrame({"savings": [-5000], "tags": [["new"]]})
    assert plain.explain(lambda X: X.savings > 2, SAVE, X)[1].item() == 1 / 4


def test_an_action_set_without_features_has_an_empty_program():
    assert resp.ActionSet({}).formulation({"a": 0}).constraints == []


def test_a_new_kind_with_a_strict_span_and_one_with_a_stray_name():
    class Below(Group):
        kind: Literal["below"] = "below"

        def rules(self, features):
            return [always(Span({"a": 1, "b": -1}, high=0, strict=True))]

    program = PAIR.with_constraints(Below(features=["a", "b"])).formulation({"a": 0, "b": 1})
    highest = cp.Problem(cp.Maximize(program.new["a"]), program.constraints).solve(solver=cp.HIGHS)
    assert highest == 2
    with pytest.raises(resp.ActionSetError, match="is no Span on"):
        PAIR.with_constraints(Below(features=["a"]))


def test_a_list_too_long_for_a_table_is_refused_before_it_is_made():
    flags = dict.fromkeys("abcdefghijklmnopqrstuvw", resp.Binary())
    with pytest.raises(resp.BudgetError, match="over 1,000,000 points"):
        plain.reachable(resp.ActionSet(flags), dict.fromkeys(flags, 0))
    with pytest.raises(resp.BudgetError, match="over 1,000 values"):
        plain.reachable(resp.ActionSet({"a": resp.Real(min=0, max=1e30, step=1)}), {"a": 0})
