"""`at_most`, and links that stop at a bound. The random cases hold both against brute force."""

import numpy as np
import pandas as pd
import pytest
from simple_models import linear, one, statuses
from sklearn.ensemble import RandomForestClassifier

import resp
from resp import ActionSet, AtMost, Integer, Link, Real, plain

WAIT = {"wait": Integer(direction="up", max=1), "months_left": Integer(min=0, mutable=False)}
SIX_LEFT = one(wait=0, months_left=6)
PAID_OFF = linear(0.5, months_left=-1)


def waiting(**keys):
    return ActionSet(WAIT, [Link(source="wait", target="months_left", per_unit=-12, **keys)])


def test_a_link_that_saturates_lets_a_loan_run_out():
    actions = waiting(saturates=True)
    advice = resp.explain(PAID_OFF, SIX_LEFT, actions).advice()
    assert advice["also"].item() == {"months_left": 0}
    status, _ = plain.explain_all(lambda X: X["months_left"] == 0, actions, SIX_LEFT)
    assert status.item() == "single"
    assert ActionSet.from_dict(actions.to_dict()).constraints[0].saturates


def test_the_evidence_names_the_bound_that_blocks_a_step():
    rows = pd.DataFrame({"wait": 0, "months_left": [6, 30]})
    result = resp.explain(PAID_OFF, rows, waiting())
    assert result.status.tolist() == ["fixed", "fixed"]
    sentence = "A bound of months_left blocks some steps on wait."
    assert [sentence in each for each in result.evidence] == [True, False]


def test_a_link_that_cannot_saturate_is_refused():
    with pytest.raises(resp.ActionSetError, match="no bound to stop at"):
        waiting(saturates=True).replace(months_left={"min": None})
    with pytest.raises(resp.ActionSetError, match="Only some links"):
        waiting(saturates=True).with_constraints(*waiting().constraints)


@pytest.mark.parametrize(
    "keys", [{"changes": 0}, {"changes": 1.5}, {"changes": 1, "features": ["wiat"]}]
)
def test_a_bad_count_is_refused(keys):
    with pytest.raises(resp.ActionSetError):
        ActionSet(WAIT, [AtMost(**keys)])


@pytest.mark.parametrize("feature", [Real(min=0, max=1), Integer(min=0, max=1)])
def test_at_most_two_of_twelve(feature):
    names = list("abcdefghijkl")
    actions = ActionSet(dict.fromkeys(names, feature), [AtMost(changes=2)])
    row = one(**dict.fromkeys(names, 0.0))
    for needed, status in [(0.9, "single"), (1.9, "joint"), (2.1, "fixed")]:
        model = linear(-needed, **dict.fromkeys(names, 1))
        assert statuses(model, row, actions, budget=resp.Budget(points=1)) == [status]


def test_the_cheapest_action_keeps_to_the_count():
    names = list("abcde")
    X = pd.DataFrame(np.random.default_rng(0).random((300, 5)), columns=names)
    model = RandomForestClassifier(5, max_depth=5, random_state=0).fit(X, X.sum(axis=1) > 3)
    feature = Real(max_increase=0.3, max_decrease=0.3)
    free = resp.explain(model, X[:20], ActionSet(dict.fromkeys(names, feature)), target=True)
    limited = resp.explain(
        model, X[:20], free.actions.with_constraints(AtMost(changes=2)), target=True
    )
    fewest = free.cheapest().set_index("row")["changes"].map(len)
    plans = limited.cheapest(dict.fromkeys(names, 1)).set_index("row")
    assert (fewest > 2).any() and set(plans.index) == set(fewest.index[fewest <= 2])
    assert plans["changes"].map(len).max() == 2 and plans["optimal"].all()
