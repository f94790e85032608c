"""An Explainer reads a model once, and a Result does each piece of work once."""

import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from models import lenders
from simple_models import GOOD, PAST, SAVE, THREE, linear, one
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import resp
from resp.engine.problem import read_model
from resp.models.snapshot import Snapshot

X = lenders.applicants()[0]
ACTIONS = resp.ActionSet(
    {
        "income": resp.Integer(min=1, max=8, direction="up", max_increase=1),
        "debt": resp.Real(min=0, direction="down", max_decrease="0.4 * debt"),
        "late": resp.Integer(min=0, direction="down", max_decrease=1, special=[-9]),
        "dti": resp.Derived(formula="debt / income"),
    }
)
POLICY = {"threshold": 0.6, "require": [{"feature": "bankrupt", "in": [0]}]}


def tables(result):
    return [
        result.status,
        result.evidence,
        result.scores,
        result.counterfactuals,
        result.advice(),
        result.cheapest(),
    ]


def assert_same(parts, whole):
    for each, expected in zip(zip(*map(tables, parts), strict=True), tables(whole), strict=True):
        joined = pd.concat([part for part in each if len(part)]).reset_index(drop=True)
        assert joined.to_dict() == expected.reset_index(drop=True).to_dict() or joined.equals(
            expected.reset_index(drop=True)
        )


@pytest.mark.parametrize("family", ["xgboost", "scorecard"])
def test_one_at_a_time_in_threads_and_after_a_pickle_it_equals_explain(family):
    model, rows = lenders.fitted(family), X.dropna()[:16]
    whole = resp.explain(model, rows, ACTIONS, **POLICY)
    assert {"approved", "single", "fixed"} <= set(whole.status)
    explainer = resp.Explainer(model, ACTIONS, reference=X, **POLICY)
    for each in (
        explainer,
        pickle.loads(pickle.dumps(explainer)),
        resp.Explainer(model, ACTIONS, **POLICY),
    ):
        with ThreadPoolExecutor(4) as pool:
            assert_same(
                list(pool.map(each.explain, (rows.iloc[[at]] for at in range(len(rows))))), whole
            )


def test_the_model_is_read_once(monkeypatch):
    readings, read = [], read_model.read_structure
    monkeypatch.setattr(
        read_model, "read_structure", lambda *given: readings.append(1) or read(*given)
    )
    explainer = resp.Explainer(lenders.fitted("xgboost"), ACTIONS, reference=X)
    assert len(readings) == 1
    result = explainer.explain(X[:30])
    result.advice(), result.cheapest(), result.take([0, 1, 2]).cheapest(), result.obstacles()
    explainer.explain(X[30:31])
    assert len(readings) == 1


def test_float32_rows_get_a_reading_of_their_own():
    """Here 0.1 as a float32 lies above the split, and as a float64 it does not."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    past = pd.DataFrame({"a": [0.0, 0.2] * 20})
    model = HistGradientBoostingClassifier(min_samples_leaf=1).fit(past, past["a"] > 0)
    actions = resp.ActionSet({"a": resp.Real(min=0, max=0.1)})
    explainer = resp.Explainer(model, actions, past, target=True, budget=resp.Budget(points=1))
    assert explainer.explain(past[:1]).status.item() == "fixed"
    assert explainer.explain(past[:1].astype(np.float32)).status.item() == "single"


def test_a_refit_and_a_useless_reference_are_refused():
    model = LogisticRegression().fit(PAST, GOOD)
    explainer = resp.Explainer(model, SAVE, PAST)
    model.fit(PAST, 1 - GOOD)
    for use in (lambda: explainer.explain(THREE), lambda: pickle.dumps(explainer)):
        with pytest.raises(resp.ModelError, match="fitted again"):
            use()
    for reference in (PAST[:0], PAST.assign(savings=0.5)):
        with pytest.raises(resp.DataError, match="reference has no row"):
            resp.Explainer(LogisticRegression().fit(PAST, GOOD), SAVE, reference)
    with pytest.raises(resp.DataError, match="missing 'age'"):
        resp.Explainer(model, SAVE, PAST).explain(THREE[["savings"]])


def test_a_result_asks_the_model_nothing_twice(monkeypatch):
    model, asked = RandomForestClassifier(3, random_state=0).fit(PAST, GOOD), []
    predict = RandomForestClassifier.predict
    monkeypatch.setattr(Snapshot, "is_outdated", lambda _: False)  # which asks again on purpose
    monkeypatch.setattr(
        RandomForestClassifier, "predict", lambda *given: asked.append(1) or predict(*given)
    )
    result = resp.explain(model, THREE, SAVE)
    asked.clear()
    assert result.advice()["suggested"].tolist() == [7] and not asked  # the scores had asked
    first = result.cheapest(), result.advice(margin=0.1)
    first[0]["changes"][0]["savings"] = "spoilt"
    asked.clear()
    again = result.reset_index()
    assert again.cheapest()["changes"].tolist() == [{"savings": 7}]
    assert again.advice(k=1, margin=0.1).equals(first[1]) and not asked


def test_cheapest_shows_progress_and_obeys_the_budget(capsys, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    names = list("abcdef")
    past = pd.DataFrame(np.random.default_rng(0).random((400, 6)), columns=names)
    model = RandomForestClassifier(9, random_state=0).fit(past, past.sum(axis=1) > 3.6)
    actions, rows = resp.ActionSet(dict.fromkeys(names, resp.Real(min=0, max=1))), past[:20]
    prices = dict.fromkeys(names, 1)
    whole = resp.explain(model, rows, actions, target=True, progress=True).cheapest(prices)
    assert whole["optimal"].all() and "Cheapest actions" in capsys.readouterr().err
    short = resp.explain(model, rows, actions, target=True, budget=resp.Budget(nodes=40)).cheapest(
        prices
    )
    both = short.merge(whole, on="row")
    assert not short["optimal"].all() and (both["cost_x"] >= both["cost_y"] - 0.01).all()
    assert np.allclose(both["cost_x"][both["optimal_x"]], both["cost_y"][both["optimal_x"]])


@pytest.mark.parametrize("settings", [{}, {"threshold": 0.5}], ids=["label", "threshold"])
def test_advice_with_a_margin(settings):
    model = linear(-5, a=1)
    result = resp.explain(
        model, one(a=0.0), resp.ActionSet({"a": resp.Real(min=0, max=7)}), **settings
    )
    assert result.advice(margin=0.25)["suggested"].item() == 6.099  # 5 + log(3), rounded up
    assert result.cheapest(margin=0.25)["changes"].item() == {"a": 6.099}
    assert result.advice(margin=0.45).empty and result.cheapest(margin=0.45).empty
    for margin, words in ((-0.1, "0 or more"), (0.5, "nothing could"), ("5%", "0 or more")):
        with pytest.raises(resp.RespError, match=words):
            result.advice(margin=margin)
    with pytest.raises(resp.ModelError, match="only labels"):
        resp.explain(lambda X: X["savings"] > 6, THREE, SAVE).advice(margin=0.1)


def run(code, **environment):
    start = "import sys, resp; from simple_models import *\n"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    return subprocess.check_output(
        [sys.executable, "-c", start + code], env=environment, text=True
    ).split()


def test_a_linear_model_needs_no_numba():
    code = (
        "actions = SAVE.replace(savings={'type': 'real'})\n"
        "X = pd.concat([THREE, one(savings=0, age=-400)], ignore_index=True)\n"
        "result = resp.explain(LogisticRegression().fit(PAST, GOOD), X, actions)\n"
        "result.advice(), result.cheapest(), result.obstacles(), result.regions()\n"
        "print(*result.status, 'numba' in sys.modules)"
    )
    assert run(code) == ["single", "single", "approved", "fixed", "False"]


DOUBLE = """
from resp.compiled import entry_point
@entry_point
def double(x):
    return 2 * x
"""


def test_compiled_code_is_cached_and_works_without_a_cache(tmp_path):
    (tmp_path / "kernel.py").write_text(DOUBLE)
    code = f"sys.path.append({str(tmp_path)!r}); import kernel; print(kernel.double(21))"
    cache = tmp_path / "cache"
    assert run(code, NUMBA_CACHE_DIR=str(cache)) == ["42"]
    (index,) = cache.rglob("*.nbi")
    index.write_bytes(index.read_bytes()[:30])  # as after a full disk
    assert run(code, NUMBA_CACHE_DIR=str(cache)) == ["42"]

    # A folder cannot be made below a file, not even by root.
    shutil.rmtree(tmp_path / "__pycache__", ignore_errors=True)
    (blocked := tmp_path / "__pycache__").write_text("")
    nowhere = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    assert run(code, **nowhere) == ["42"]


def test_an_edit_beside_a_compiled_function_outdates_the_cache(tmp_path):
    (tmp_path / "kernel.py").write_text(DOUBLE)
    code = f"sys.path.append({str(tmp_path)!r}); import kernel; print(kernel.double.__qualname__)"
    before = run(code)
    (tmp_path / "helper.py").write_text("LIMIT = 2")
    assert run(code) != before


@pytest.mark.parametrize("seed", range(3))
def test_the_search_gives_the_same_as_python_compiled_and_when_it_changes_over(seed, monkeypatch):
    from resp.engine.search import tree_search

    def answers(seconds):
        for kernel in (tree_search.search, tree_search.sort_line):
            monkeypatch.setattr(kernel, "seconds_as_python", seconds)
        model = lenders.fitted(["xgboost", "forest", "logistic"][seed])
        result = resp.explain(model, X[:60], ACTIONS, **POLICY)
        tables = result.evidence, result.details, result.counterfactuals, result.cheapest()
        return [table.to_csv() for table in (*tables, result.obstacles(X))]

    assert answers(1e9) == answers(0) == answers(0.01)
    assert tree_search.search.seconds_as_python <= 0


def test_a_large_function_is_compiled_only_once_python_is_too_slow(tmp_path):
    (tmp_path / "kernel.py").write_text(DOUBLE.replace("entry_point", "large_entry_point"))
    start = f"sys.path.append({str(tmp_path)!r}); from kernel import double; "
    has_time = "double(1); print(double.seconds_as_python > 0)"
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert run(start + has_time, **cache) == ["True"] and not list(tmp_path.rglob("*.nbi"))
    run(start + "double.seconds_as_python = 1e-9; double(1); double(1)", **cache)
    assert run(start + has_time, **cache) == ["False"]
