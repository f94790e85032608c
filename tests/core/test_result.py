"""What a result shows, and how the model is called to get it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from simple_models import GOOD, PAST, SAVE, THREE
from sklearn.tree import DecisionTreeClassifier

import resp

ACTIONS = resp.ActionSet(
    {
        "savings": resp.Integer(min=0, max=4, direction="up", label="Savings"),
        "rent": resp.Binary(),
        "own": resp.Binary(),
        "age": resp.Integer(mutable=False),
    },
    [resp.OneHot(features=["rent", "own"])],
)
X = pd.DataFrame(
    {"savings": [0, 0, 4], "rent": 1, "own": 0, "age": [30, 17, 30]}, index=list("pqr")
)


def lender(rows):
    return (rows["age"] >= 18) & ((rows["savings"] >= 3) | (rows["own"] == 1))


RESULT = resp.explain(lender, X, ACTIONS)


def test_reasons_rank_by_score_and_then_by_name():
    assert RESULT.reasons().values.tolist() == [
        ["p", 1, "own", 1],
        ["p", 2, "rent", 1],
        ["p", 3, "savings", 0.5],
    ]


def test_grouped_dummies_take_one_place():
    assert RESULT.reasons(2, {"home": ["rent", "own"]})["feature"].tolist() == ["home", "savings"]
    with pytest.raises(resp.DataError, match="Did you mean 'rent'"):
        RESULT.reasons(groups={"home": ["rnt"]})


def test_details_tell_the_two_zeros_apart():
    fixed = RESULT.details.query("row == 'q'").set_index("feature")
    assert fixed["actions"].to_dict() == {"savings": 4, "rent": 1, "own": 1, "age": 0}


def test_without_verification_nothing_is_fixed():
    assert RESULT.status.tolist() == ["single", "fixed", "approved"]
    assert resp.explain(lender, X, ACTIONS, verify=False).status["q"] == "undetermined"


def test_beyond_the_budget_nothing_is_fixed():
    for points, status in (9, "undetermined"), (10, "fixed"):
        assert (
            resp.explain(lender, X, ACTIONS, budget=resp.Budget(points=points)).status["q"]
            == status
        )


def test_cheapest_takes_the_fewest_features_unless_given_costs():
    assert RESULT.cheapest()["changes"].item() == {"savings": 3}
    assert RESULT.cheapest({"savings": 10})["changes"].item() == {"own": 1, "rent": 0}


def test_summary_and_chart():
    assert RESULT.summary().loc["fixed", "share of denied"] == 0.5
    ax = RESULT.plot("p", Figure().subplots())
    assert [bar.get_width() for bar in ax.patches] == [0.5, 1, 1]
    assert ax.get_yticklabels()[0].get_text() == "Savings" and ax.texts[0].get_text() == "2 of 4"
    with pytest.raises(resp.DataError, match="approved"):
        RESULT.plot("r")


def test_distinct_rows_are_scored_once_in_batches_under_the_cap():
    def sizes(rows, **keywords):
        seen = []
        resp.explain(lambda part: seen.append(len(part)) or lender(part), rows, ACTIONS, **keywords)
        return seen

    assert sizes(pd.concat([X] * 1000)) == sizes(X)
    many = X.iloc[[0] * 2000].assign(age=np.arange(2000) + 18)
    assert [size for size in sizes(many) if size > 200] == [2000, 10000]  # the rest are checks
    assert max(sizes(many, budget=resp.Budget(memory_mb=0.1))) * 8 * 8 <= 0.1 * 2**20


def test_progress_bar(capsys):
    resp.explain(lender, X, ACTIONS)
    assert not capsys.readouterr().err
    resp.explain(lender, X, ACTIONS, progress=True)
    assert "Scoring" in capsys.readouterr().err


def test_the_global_random_state_is_left_alone():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    resp.explain(
        lambda X: X["a"] > 2,
        pd.DataFrame({"a": [0.5]}),
        resp.ActionSet({"a": resp.Real(min=0, max=1)}),
    )
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_tqdm_disable_turns_the_bar_off(capsys, monkeypatch):
    monkeypatch.setenv("TQDM_DISABLE", "1")
    resp.explain(lender, X, ACTIONS, progress=True)
    assert not capsys.readouterr().err


@pytest.mark.parametrize("dtype", [object, str, "category"])
def test_one_persons_result_holds_nobody_else(dtype):
    names = pd.Series(["first", "other", "third"], dtype=dtype)
    rows = THREE.assign(name=names, age=[40, 17, 987654321])
    rows.index = pd.MultiIndex.from_arrays([names, names])
    whole = resp.explain(DecisionTreeClassifier().fit(PAST, GOOD), rows, SAVE)
    stored = pickle.dumps(whole.take([0]))
    assert b"third" not in stored and np.int64(987654321).tobytes() not in stored
    assert b"branches" not in stored and "branches" in whole.evidence.iloc[1]
    assert pickle.loads(stored).advice().equals(whole.advice())


@pytest.mark.parametrize(
    ("groups", "message"),
    [({"home": []}, "must be a list"), ({"own": ["rent"], "home": ["own"]}, "Rename it")],
)
def test_a_notice_refuses_a_group_that_would_mislead(groups, message):
    with pytest.raises(resp.DataError, match=message):
        resp.reports.draft_notices(RESULT, groups=groups)
