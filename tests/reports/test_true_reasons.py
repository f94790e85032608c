"""A notice never gives a false reason: it is right, refused, or listed for review."""

import itertools

import numpy as np
import pandas as pd
import pytest
from reports.bankruptcy import QUIET, of
from sklearn.linear_model import LogisticRegression

import resp
from resp.errors import DataError, ModelError
from resp.reports import audit_reasons, draft_notices, html_report, results_table, status_by_group
from resp.teaching import lender

NO_WARNING = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
LOANS = pd.DataFrame(
    {name: RNG.integers(20, 60, 300) for name in ("age", "dti", "income", "tenure", "cash")}
)
WEIGHTS = pd.Series({"age": 2.0, "dti": 0.0, "income": 3.1, "tenure": 1.3, "cash": 0.7})
PAY_DOWN = resp.ActionSet({"dti": resp.Integer(min=0, direction="down", max_decrease=10)})

PAST = pd.DataFrame(
    list(itertools.product(range(11), (17, 30, 40, 50))) * 20, columns=["savings", "age"]
)
GOOD = ((PAST.savings >= 7) & (PAST.age >= 18)).astype(int)
THREE = pd.DataFrame({"savings": [2, 2, 9], "age": [40, 17, 40]})
SAVE = resp.ActionSet({"savings": resp.Integer(max=10, direction="up")})


def points(X):
    return X[WEIGHTS.index] @ WEIGHTS


def counted_by_hand(rows):
    shortfalls = (LOANS.mean() - LOANS.loc[rows]) * WEIGHTS
    return {row: line[line > 0].nlargest(4).index.tolist() for row, line in shortfalls.iterrows()}


def named(notices):
    return notices.reasons.groupby("row")["factor"].agg(list).to_dict()


def doubted(notices):
    review = notices.review
    return set(review["row"][review["review"].str.contains("account for|No principal")])


@pytest.fixture(scope="module")
def with_knock_out():
    return resp.explain(lambda X: (points(X) >= 240) & (X.dti <= 30), LOANS, PAY_DOWN)


@NO_WARNING
def test_a_knock_out_is_named_and_a_score_that_passed_is_not_blamed(with_knock_out):
    notices = draft_notices(with_knock_out, score=points, automatic=["dti"])
    low, indebted = points(LOANS) < 240, LOANS.dti > 30
    reasons = named(notices)
    assert {tuple(reasons[row]) for row in LOANS.index[indebted & ~low]} == {("dti",)}
    for row, expected in counted_by_hand(LOANS.index[low]).items():
        assert reasons[row] == ["dti"] * int(indebted[row]) + expected
    assert not doubted(notices)


def test_a_knock_out_that_is_not_declared_sends_its_rows_to_review(with_knock_out):
    notices = draft_notices(with_knock_out, score=points)
    assert doubted(notices) == set(LOANS.index[LOANS.dti > 30])
    assert "list it as automatic" in notices.review["review"].str.cat()


@QUIET
def test_a_knock_out_among_four_people():
    X = pd.DataFrame({"age": [30, 50, 55, 60], "dti": [50, 20, 25, 30]})
    result = resp.explain(lambda X: (600 + X.age >= 620) & (X.dti <= 43), X, PAY_DOWN)
    notices = draft_notices(result, score=lambda X: 600 + X.age, automatic=["dti"])
    assert notices.reasons["text"].tolist() == ["dti: 50"]


def test_a_score_that_runs_the_wrong_way_names_nothing():
    result = resp.explain(lambda X: points(X) >= 240, LOANS, PAY_DOWN)
    assert draft_notices(result, score=lambda X: -points(X)).reasons.empty


def test_a_model_that_refuses_mixtures_confirms_no_knock_out():
    def strict(X):
        if (X.total != X.age + X.dti).any():
            raise ValueError("The total is wrong")
        return X.age >= 30

    X = LOANS[["age", "dti"]].assign(total=LOANS.age + LOANS.dti)
    result = resp.explain(strict, X, resp.ActionSet({"age": resp.Integer(mutable=False)}))
    mine = (X * 0).assign(age=X.age - 40)
    notices = draft_notices(result, attributions=mine, automatic=["dti"])
    assert set(notices.reasons["factor"]) == {"age"} and doubted(notices) == set(
        X.index[X.age < 30]
    )


class Labels:
    def predict(self, X):
        return (points(X) >= 240).astype(int)


def scorecard_with(name, method):
    return type("Scorecard", (Labels,), {name: staticmethod(method)})()


def chances_of_default(X):
    chance = 1 / (1 + np.exp((points(X) - 240) / 20))
    return np.column_stack([1 - chance, chance])


def in_points():
    """Its probabilities are nearly all 0 or 1."""
    model = LogisticRegression().fit(LOANS / 100, LOANS.age > 40)
    model.coef_, model.intercept_ = WEIGHTS.to_numpy()[None], np.array([-239.99])
    return model


@pytest.mark.parametrize(
    "model",
    [
        in_points(),
        in_points().predict,
        scorecard_with("score", points),
        scorecard_with("decision_function", lambda X: -points(X)),
        scorecard_with("predict_proba", chances_of_default).predict,
    ],
)
@NO_WARNING
def test_the_models_own_points_are_used_wherever_it_has_them(model):
    notices = draft_notices(resp.explain(model, LOANS, PAY_DOWN))
    assert named(notices) == counted_by_hand(LOANS.index[points(LOANS) < 240])


@pytest.mark.parametrize("model", [Labels(), scorecard_with("score", lambda X: X.dti)])
def test_reasons_from_decisions_alone_get_a_warning(model):
    with pytest.warns(UserWarning, match="only decisions.*score="):
        notices = draft_notices(resp.explain(model, LOANS[:80], PAY_DOWN))
    assert notices.record["reasons_measured_on"] == "the model's decisions"


def test_a_row_without_points_stops_no_other():
    X = LOANS.assign(cash=LOANS.cash.where(LOANS.index != 7))
    result = resp.explain(Labels(), X, PAY_DOWN)
    assert doubted(draft_notices(result, score=points)) == {7}
    with pytest.raises(ModelError, match="finite number"):
        draft_notices(result, score=lambda X: X.age * np.nan)


@QUIET
@pytest.mark.parametrize(("X", "reference"), [(THREE, None), (THREE[:1], PAST), (PAST, None)])
def test_attributions_toward_default_are_refused(X, reference):
    model = LogisticRegression().fit(PAST, 1 - GOOD)
    result = resp.explain(model, X, SAVE, target=0)
    toward_default = (X - PAST.mean()) * model.coef_[0]
    with pytest.raises(DataError, match="wrong sign"):
        draft_notices(result, attributions=toward_default, reference=reference)
    notices = draft_notices(result, attributions=-toward_default, reference=reference)
    assert of(notices.reasons, 0, "factor")[0] == "savings"


def test_the_sign_of_noisy_attributions_shows_over_many_rows():
    result = resp.explain(in_points(), LOANS, PAY_DOWN)
    noisy = (LOANS - LOANS.mean()) * WEIGHTS + np.random.default_rng(1).normal(0, 100, LOANS.shape)
    assert len(draft_notices(result, attributions=noisy).reasons)
    with pytest.raises(DataError, match="wrong sign"):
        draft_notices(result, attributions=-noisy)


@NO_WARNING
def test_an_audit_checks_the_sign_too():
    model = LogisticRegression().fit(PAST, 1 - GOOD)
    result = resp.explain(model, THREE, SAVE, target=0)
    toward_default = (THREE - PAST.mean()) * model.coef_[0]
    with pytest.raises(DataError, match="wrong sign"):
        audit_reasons(result, toward_default, adverse_only=True)
    with pytest.warns(UserWarning, match="wrong sign"):
        by_size = audit_reasons(result, toward_default)
    assert by_size.metrics.equals(audit_reasons(result, -toward_default).metrics)


@QUIET
def test_an_undecided_row_of_three_is_no_denial():
    X = THREE.assign(age=[40, 17, np.nan])
    result = resp.explain(LogisticRegression().fit(PAST, GOOD), X, SAVE)
    assert "2 of 3 rows are denied" in repr(result) and "denies 2 of 3" in html_report(result)


def test_a_row_that_the_model_never_decided_is_no_denial_anywhere():
    data, model = resp.datasets.load("german_readable"), lender.fit()
    X = data.X[:100].astype({"age": float})
    blank = X.index[model.predict(X) == 1][:10]
    X.loc[blank, "age"] = np.nan
    result = resp.explain(model, X, data.actions, target=1)
    notices, page = draft_notices(result), " ".join(html_report(result).split())
    assert len(notices.table) == 23 == notices.letters(hold=False).count("<article")
    assert notices.review["row"][-10:].tolist() == blank.tolist()
    assert "denies 23 of 100" in page and "Another 10 were not decided" in page
    decisions = results_table(result)["decision"].value_counts().to_dict()
    assert decisions == {"approved": 67, "denied": 23, "not decided": 10}
    shares = status_by_group(result, ["all"] * 100).set_index("status")[["rows", "of"]]
    assert shares.loc[["denied", "not decided"]].to_numpy().tolist() == [[23, 90], [10, 100]]
    assert "invalid" not in shares.index
    share = f"{(result.status == 'single').sum() / 23:.1%}"
    assert share in page and share in repr(result)


@pytest.mark.parametrize(
    ("denied", "approved", "method", "message"),
    [
        (1, 0, "all", "nobody approved"),
        (50, 0, "all", "nobody approved"),
        (5, 20, "all", "too small"),
        (60, 9, "all", "too small"),
        (60, 99, "cutoff", "too small"),
    ],
)
@NO_WARNING
def test_a_poor_reference_group_holds_its_letters(denied, approved, method, message):
    passes = points(LOANS) >= 240
    X = pd.concat([LOANS[~passes][:denied], LOANS[passes][:approved]])
    result = resp.explain(
        in_points(), X, resp.ActionSet({"income": resp.Integer(min=0, max=99)}), target=1
    )
    for _ in range(2):
        with pytest.warns(UserWarning, match=f"{message}.*--reference"):
            notices = draft_notices(result, method=method)
    assert len(notices.review) == len(notices.table) and "<article" not in notices._page(hold=True)
    wording = resp.reports.Wording(permitted=["age"])
    assert draft_notices(result, method=method, reference=LOANS, wording=wording).review.empty


def test_a_sensitive_factor_as_a_reason_or_a_change_sends_a_notice_to_review():
    actions = resp.ActionSet({name: resp.Integer(min=0, max=99) for name in ("income", "age")})
    result = resp.explain(in_points(), LOANS, actions, target=1)
    wording = resp.reports.Wording(permitted=["age"])  # which sensitive overrules
    for name, in_changes in [("cash", False), ("age", True)]:
        notices = draft_notices(
            result, wording=wording, sensitive=[name], groups={"Means": ["cash", "dti"]}
        )
        factor = "Means" if name == "cash" else name
        as_reason = set(notices.reasons["row"][notices.reasons["factor"] == factor])
        as_change = set(notices.changes["row"][notices.changes["text"].str.startswith(name)])
        assert set(notices.review["row"]) == as_reason | as_change
        assert as_reason and bool(as_change - as_reason) == in_changes
        assert set(notices.review["review"]) == {f"It names a sensitive factor: {factor}."}
