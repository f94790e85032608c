"""Points, knock-outs and derived features, in the notices and the report."""

import json

import numpy as np
import pandas as pd
import pytest
from lenders import ACTIONS as LOWER_DEBT
from lenders import lender
from reports.bankruptcy import of

import resp
from resp import reports
from resp.reports import Wording, draft_notices, html_report, results_table
from resp.reports.principal import REVERSED, UNSCORED

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "balance": [500, 100, 600, 100, *RNG.integers(1, 7, 96) * 100],
        "income": [1000, 1000, 1000, 1000, *RNG.integers(10, 30, 96) * 100],
        "late": [0, 0, 5, 5, *RNG.integers(0, 3, 96)],
        "bankrupt": [0, 1, 1, 0] + [0] * 96,
    }
).eval("dti = balance / income")
ACTIONS = resp.ActionSet(
    {
        "balance": resp.Integer(
            min=0, step=10, direction="down", max_decrease="0.3 * balance", label="Balance"
        ),
        "income": resp.Integer(mutable=False, label="Income"),
        "dti": resp.Derived(formula="balance / income", label="Debt ratio"),
    }
)
RULES = [{"feature": "dti", "max": 0.43}, {"feature": "bankrupt", "in": [0]}]
PERCENT = Wording(factors={"dti": {"percent": True}, "bankrupt": {"values": {"0": "none"}}})


def points(X):
    return 600 - 100 * X["dti"] - 20 * X["late"]


def explained(X=PEOPLE, model=points, **options):
    return resp.explain(model, X, ACTIONS, **{"min_points": 540, "require": RULES} | options)


def test_someone_who_fails_only_a_knock_out_is_told_just_that():
    notices = draft_notices(explained(), wording=PERCENT)
    assert of(notices.reasons, 0, "text") == ["Debt ratio: 50%. This is above our limit of 43%."]
    assert of(notices.reasons, 1, "text") == ["bankrupt: 1. This by itself rules out approval."]
    assert of(notices.table, 0, "review") == [""]
    assert of(notices.table, 1, "review") == ["No change in the action set is approved."]


def test_knock_outs_come_first_and_beyond_k_and_no_factor_twice():
    reasons = draft_notices(explained(), k=1).reasons
    assert of(reasons, 2, "factor") == ["dti", "bankrupt", "late"]
    assert of(reasons, 2, "method") == ["knock-out", "knock-out", "all"]
    reasons = draft_notices(explained(), automatic=["bankrupt"]).reasons
    assert of(reasons, 2, "factor") == ["dti", "bankrupt", "late"]
    assert of(reasons, 2, "rank") == [1, 2, 3]
    assert of(reasons, 2, "shortfall")[0] == pytest.approx(100 * (0.6 - PEOPLE["dti"].mean()))
    assert of(reasons, 3, "factor") == ["late"]


def test_a_rule_on_a_column_that_neither_the_model_nor_the_reference_has():
    model, X, _ = lender("logit")
    X = X.assign(state=["CA", "TX"] * 200)
    result = resp.explain(model, X[:40], LOWER_DEBT, require=[{"feature": "state", "in": ["CA"]}])
    notices = draft_notices(result, reference=X.drop(columns="state"), sensitive=["state"])
    first = notices.reasons[notices.reasons["rank"] == 1].set_index("row")["factor"]
    assert first.index[first == "state"].tolist() == list(range(1, 40, 2))
    passed = np.flatnonzero(result.classifier.model_approves(X[:40]))
    assert set(notices.reasons["factor"][notices.reasons["row"].isin(passed)]) == {"state"}
    assert "sensitive factor: state" in of(notices.table, 1, "review")[0]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (17, "age: 17. This is below our minimum of 18."),
        (80.5, "age: 80.5. This is above our limit of 75."),
        (np.nan, "age: missing from our records. This by itself rules out approval."),
    ],
)
def test_the_end_of_a_range_that_is_missed(value, text):
    X = PEOPLE.assign(age=[value] + [30] * 99)
    result = explained(X, require=[{"feature": "age", "min": 18, "max": 75}])
    assert of(draft_notices(result).reasons, 0, "text") == [text]


def test_a_lender_may_keep_its_limit_to_itself():
    notices = draft_notices(explained(), sentences={"too_high": ""})
    assert of(notices.reasons, 0, "text") == ["Debt ratio: 0.5"]


def test_a_zero_denominator_that_the_model_refuses_still_gets_its_knock_out():
    X = PEOPLE.assign(income=[0, *PEOPLE["income"][1:]]).eval("dti = balance / income")
    notices = draft_notices(explained(X))
    text = "Debt ratio: impossible to work out. This by itself rules out approval."
    assert of(notices.reasons, 0, "text") == [text]
    assert UNSCORED in of(notices.table, 0, "review")[0]


def test_a_ratio_with_a_missing_part_says_which():
    X = PEOPLE.assign(income=[np.nan, 0, *PEOPLE["income"][2:]]).eval("dti = balance / income")
    reasons = draft_notices(explained(X, lambda X: 600 - X["late"])).reasons
    assert "work out, as our records lack Income. This by" in of(reasons, 0, "text")[0]
    assert "impossible to work out. This by" in of(reasons, 1, "text")[0]


def test_a_scorecards_reasons_equal_a_count_from_its_table():
    card, X, _ = lender("scorecard")
    earned = {}
    for name, bins in card.table().groupby("Variable"):

        def look_up(value, bins=bins):
            for label, earns in zip(bins["Bin"], bins["Points"], strict=True):
                if not isinstance(label, str):
                    found = value in list(label)
                elif label in ("Special", "Missing"):
                    found = label == "Missing" and pd.isna(value)
                else:
                    low, high = map(float, label[1:-1].split(","))
                    found = low <= value < high
                if found:
                    return earns

        earned[name] = X[name].map(look_up)
    earned = pd.DataFrame(earned)
    np.testing.assert_allclose(earned.sum(axis=1), card.score(X))
    short = (earned.mean() - earned)[earned.sum(axis=1) < 570].stack()

    notices = draft_notices(resp.explain(card, X, LOWER_DEBT, min_points=570))
    found = notices.reasons.set_index(["row", "factor"])["shortfall"]
    assert len(found) > 200 and found.to_dict() == pytest.approx(short[short > 0].to_dict())
    assert found.groupby("row").is_monotonic_decreasing.all()
    assert notices.record["reasons_measured_on"] == "the model's points"


def test_a_derived_feature_follows_and_is_never_a_step():
    result = explained()
    text = "Balance: from 500 to 430. Debt ratio would then be 43%."
    assert results_table(result, wording=PERCENT)["change_1"][0] == text
    letter = draft_notices(result, wording=PERCENT).text(0)
    assert "- Balance: from 500 to 430\nDebt ratio would then be 43%." in letter
    assert "together" not in letter


def test_the_parts_of_a_ratio_are_not_blamed_for_it_unless_they_are_grouped_with_it():
    result = explained(require=None, min_points=555)
    assert of(draft_notices(result).reasons, 0, "factor") == ["dti"]
    grouped = draft_notices(result, groups={"Debt": ["balance", "income", "dti"]})
    assert of(grouped.reasons, 0, "text") == ["Debt (Balance: 500; Income: 1,000; Debt ratio: 0.5)"]


@pytest.mark.parametrize(("weight", "review"), [(0.001, REVERSED), (0.02, "")])
def test_a_part_that_helped_more_through_its_ratio_goes_to_review(weight, review):
    X = PEOPLE.copy()
    X.loc[3] = pd.Series({"balance": 600, "income": 3000, "late": 9, "bankrupt": 0, "dti": 0.2})
    result = explained(X, lambda X: points(X) - weight * (X["income"] - 2000), require=None)
    notices = draft_notices(result)
    assert "income" in of(notices.reasons, 3, "factor")
    assert of(notices.table, 3, "review") == [
        f"No change in the action set is approved. {review}".strip()
    ]


def test_a_ratio_is_a_responsive_reason_if_a_part_is():
    given = pd.Series(["dti"] * len(PEOPLE))
    audit = reports.audit_reasons(explained(), given, action_aware=True)
    assert audit.rows["n_responsive"].loc[[0, 1]].tolist() == [1, 0]


def test_the_record_and_the_report_state_the_policy():
    result = explained()
    record = json.loads(json.dumps(reports.run_record(result)))
    assert (record["min_points"], record["require"], record["threshold"]) == (540, RULES, None)
    page = html_report(result, wording=PERCENT)
    assert "the model gives 540 points or more" in page
    assert "Debt ratio is at most 43%; bankrupt is none." in page
    assert "Worked out as balance / income" in page and "at most 0.3 * balance" in page


class Counting:
    """A model that notes the size of each question."""

    classes_ = np.array([0, 1])

    def __init__(self):
        self.sizes, self.weight_ = [], 1

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X):
        self.sizes.append(len(X))
        chance = ((X["a"] + X["b"] + X["a"] * X["b"] / 10) / 30).to_numpy()
        return np.c_[1 - chance, chance]


GRID = pd.DataFrame(np.indices((10, 10)).reshape(2, -1).T, range(1, 101), ["a", "b"])
STEPS = resp.ActionSet({name: resp.Integer(direction="up", max_increase=2) for name in "ab"})


@pytest.mark.parametrize("margin", [0, 0.05])
def test_the_table_the_notices_and_the_report_ask_the_model_nothing_twice(margin, monkeypatch):
    monkeypatch.setattr(resp.Result, "_check_model", lambda _: None)  # which asks again on purpose
    alone, model = Counting(), Counting()
    draft_notices(resp.explain(alone, GRID, STEPS), margin=margin)
    result = resp.explain(model, GRID, STEPS)
    assert {"single", "joint"} <= set(result.status)
    results_table(result, margin=margin)
    html_report(result, margin=margin)
    draft_notices(result, margin=margin, wording={"a": "Another wording"})
    results_table(result, margin=margin, wording=Wording(decimal_mark=","))
    assert sorted(model.sizes) == sorted(alone.sizes)


def test_the_notices_keep_to_the_results_memory_and_progress(capsys, monkeypatch):
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    model = Counting()
    result = resp.explain(model, GRID, STEPS, budget=resp.Budget(memory_mb=0.01), progress=True)
    model.sizes.clear()
    draft_notices(result)
    assert 100 < max(model.sizes) <= 0.01 * 2**20 / 8 / 2
    shown = capsys.readouterr().err
    assert all(label in shown for label in ("Principal reasons", "Cheapest actions", "Notices"))


@pytest.mark.parametrize(
    ("balance", "rule", "decimals", "text"),
    [
        (1301, {"max": 0.43}, 0, "about 43.37%. This is above our limit of 43%."),
        (1289, {"min": 0.43}, 0, "about 42.96%. This is below our minimum of 43%."),
        (1000, {"max": 0.3333}, None, "about 33.34%. This is above our limit of 33.33%."),
        (1400, {"max": 0.43}, 0, "about 47%. This is above our limit of 43%."),
    ],
)
def test_rounding_never_makes_a_failed_rule_look_met(balance, rule, decimals, text):
    X = PEOPLE.copy()
    X.loc[0, ["balance", "income", "dti"]] = balance, 3000, balance / 3000
    wording = Wording(factors={"dti": {"percent": True, "decimals": decimals}})
    notices = draft_notices(explained(X, require=[{"feature": "dti"} | rule]), wording=wording)
    assert of(notices.reasons, 0, "text") == [f"Debt ratio: {text}"]


def test_wording_for_yes_serves_a_flag_that_only_a_rule_reads():
    wording = Wording(factors={"bankrupt": {"reasons": {"yes": "You were bankrupt."}}})
    assert of(draft_notices(explained(), wording=wording).reasons, 1, "text") == [
        "You were bankrupt. This by itself rules out approval."
    ]
    assert "bankrupt is no" in html_report(explained(), wording=wording)
