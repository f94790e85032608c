"""A ready letter is true, and goes to the right person."""

import pickle
import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faults.common import EVERYONE, GOOD, PAST, SAVE, Job, linear
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import resp
from resp import ActionSet, Binary, Derived, IfThen, Integer, Real, explain, reports


def reasons_in_ready_letters(notices):
    ready = notices.reasons[~notices.reasons.row.isin(notices.review.row)]
    return ready.groupby("row").factor.agg(frozenset)


def test_principal_reasons_under_another_seed():
    """A letter that is not listed for review names the same factors, whatever the seed."""
    random = np.random.default_rng(0)
    past = pd.DataFrame(random.integers(0, 11, (1000, 8)), columns=list("abcdefgh"))
    good = past.sum(axis=1) + 2 * random.logistic(size=1000) > 40
    model = RandomForestClassifier(10, max_depth=6, random_state=0).fit(past, good)
    actions = ActionSet(dict.fromkeys("abc", Integer(max=10, direction="up")))
    results = (explain(model, past[:80], actions, target=True, seed=seed) for seed in (0, 1))
    one, other = (
        reasons_in_ready_letters(reports.draft_notices(each, reference=past)) for each in results
    )
    both = one.index.intersection(other.index)
    assert len(both)
    assert not (n := (one[both] != other[both]).sum()), (
        f"{n} of {len(both)} letters name other factors"
    )


def test_principal_reasons_in_another_batch():
    """The command asks for a reference group, and then the batch changes nothing."""
    X = PAST[:400]
    job, shared = Job(LogisticRegression().fit(PAST, GOOD), X, SAVE), X.index < 60
    (job.folder / "wording.toml").write_text('[codes]\nS = ["savings"]\nI = ["income"]\n')
    X.to_csv(job.folder / "past.csv", index=False)
    codes = []
    for column in X:
        job.put(X[shared | (X[column] >= 5)])
        options = f"--target 1 --wording wording.toml --out results.csv --notices {column}.csv"
        assert job.run(options).refused("--reference")
        job.run(f"{options} --reference past.csv")
        codes.append(
            job.table(f"{column}.csv").query("review == ''").codes.str.split("; ").map(frozenset)
        )
    both = codes[0].index.intersection(codes[1].index)
    assert len(both) and not (n := (codes[0][both] != codes[1][both]).sum()), (
        f"{n} of {len(both)} letters name other factors"
    )


def test_knock_out_for_want_of_an_income():
    """One with no debt and no income on file is not told that debts are too high."""
    X = pd.DataFrame(
        {"debt": np.resize([0.0, 500, 1000, 2000], 80), "income": [np.nan, *[3000.0] * 79]}
    )
    X["dti"] = X.debt / X.income
    pay_off, still = Real(min=0, direction="down", step=500), Real(mutable=False)
    actions = ActionSet({"debt": pay_off, "income": still, "dti": Derived(formula="debt / income")})
    result = explain(linear(5, debt=-0.001), X, actions, require=[{"feature": "dti", "max": 0.43}])
    sentence = "Your debts are too high"
    notices = reports.draft_notices(result, wording={"dti": sentence})
    assert sentence in notices.text(3)
    assert sentence not in notices.text(0) and "our records lack income" in notices.text(0)


def test_age_as_a_reason_that_nobody_chose():
    """No ready letter gives age as a reason until the user has said that it may."""
    X = EVERYONE.rename(columns={"income": "age"}).assign(age=20 + 5 * EVERYONE.income)
    job = Job(linear(-12, savings=1, age=0.15), X, SAVE, X)

    def ready_with_age(wording):
        (job.folder / "wording.toml").write_text(wording)
        job.run("--target 1 --wording wording.toml --out results.csv --notices notices.csv")
        ready = job.table("notices.csv").query("review == ''").text
        return ready.str.contains(r"(?i)\bage\b").sum()

    assert not ready_with_age("format = 1") and not ready_with_age('sensitive = ["age"]')
    assert ready_with_age('permitted = ["age"]')


@pytest.mark.parametrize(
    ("name", "label", "is_held"),
    [
        ("ApplicantAge", None, True),
        ("IS_MARRIED", None, True),
        ("custage", None, True),
        ("dateofbirth", None, True),
        ("sex_F", None, True),
        ("x7", "Marital status", True),
        ("mortgage", None, False),
        ("average_usage", "Percentage of payments", False),
    ],
)
def test_which_names_are_held(name, label, is_held):
    X = EVERYONE.rename(columns={"income": name})
    actions = ActionSet({**SAVE.features, name: Integer(mutable=False, label=label)})
    result = explain(linear(-8, savings=1, **{name: 1}), X, actions, target=1)
    assert (
        len(reports.draft_notices(result).review) > 0
        if is_held
        else reports.draft_notices(result).review.empty
    )


def test_no_letters_in_python_until_the_class_is_stated():
    result = explain(
        LogisticRegression().fit(PAST, 1 - GOOD),
        EVERYONE,
        ActionSet({"savings": Integer(min=0, max=10)}),
    )
    for each in (result, pickle.loads(pickle.dumps(result))):
        assert "class 1, since no target was given" in repr(each)
        notices = reports.draft_notices(each)
        assert len(notices.review) == len(notices.table)
        with pytest.raises(resp.DataError, match="target=0 if 1 is default"):
            notices.letters(hold=False)


def test_a_letter_that_could_go_astray_or_rests_on_a_misspelling_is_held():
    past = PAST.assign(home=np.resize(["own", "rent"], len(PAST)))
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["home"]), remainder="passthrough"
    )
    model = make_pipeline(encode, LogisticRegression()).fit(past, GOOD)
    X = pd.DataFrame(
        {"savings": 2, "income": 4, "home": ["own"] * 4 + ["Own"]}, ["a", "b", "b", "", "c"]
    )
    with pytest.warns(UserWarning) as caught:
        notices = reports.draft_notices(explain(model, X, SAVE, target=1), reference=past)
        assert re.findall(r"Application (\w*)", notices.letters()) == ["a"]
    assert "4 people still await a letter" in str(caught[-1].message)


def test_the_reasons_of_boosted_trees_are_exact():
    from lenders import brute_force_shapley
    from lightgbm import LGBMClassifier

    random = np.random.default_rng(0)
    past = pd.DataFrame(random.integers(0, 11, (400, 4)), columns=list("abcd"))
    past["job"] = pd.Categorical(random.choice(list("uvwx"), 400))
    past["d"] = past.d.mask(past.index % 5 == 0)
    good = past.a * past.b + 9 * past.c * past.job.isin(["u", "x"]) + past.d.fillna(20) > 45
    model = LGBMClassifier(n_estimators=20, num_leaves=8, min_data_per_group=5, verbose=-1).fit(
        past, good
    )
    result = explain(
        model, past[:8], ActionSet({"a": Integer(max=10, direction="up")}), target=True
    )
    notices = reports.draft_notices(result, reference=past)
    assert notices.record["principal_reasons"]["all"].startswith("exact") and len(notices.reasons)
    for row, reasons in notices.reasons.groupby("row"):
        exact = brute_force_shapley(lambda X: model.predict(X, raw_score=True), past.loc[row], past)
        assert reasons.shortfall.tolist() == pytest.approx(
            [-exact[name] for name in reasons.factor]
        )


def test_an_estimate_that_cannot_rank_the_reasons_is_held(monkeypatch):
    from resp.reports import shortfall

    past = pd.DataFrame(
        np.random.default_rng(0).integers(0, 11, (500, 8)), columns=list("abcdefgh")
    )
    actions = ActionSet({"a": Integer(max=10, direction="up")})

    def held(samples):
        monkeypatch.setattr(shortfall, "SAMPLES", samples)
        result = explain(
            lambda X: (X + 1).prod(axis=1) ** (1 / 8), past[:60], actions, min_points=5
        )
        return (
            reports.draft_notices(result, reference=past)
            .table.review.str.contains("too rough")
            .mean()
        )

    assert held(4) > 0.5 > 0.2 > held(256)


def test_the_chart_of_responsive_features_counts_what_the_results_table_lists():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 11, (90, 3)), columns=list("abc"))
    actions = ActionSet(dict.fromkeys(X, Integer(max=10, direction="up")))
    result = explain(linear(-16, a=1, b=1, c=1), X, actions, target=1)
    chart = (
        reports.html_report(result, k=1)
        .partition("Commonest responsive")[2]
        .partition("</section>")[0]
    )
    bars = dict(re.findall(r"<bdi>(\w)</bdi>.*?figure..(\d+)", chart, re.DOTALL))
    listed = reports.results_table(result, k=1).reason_1.value_counts()
    assert bars == listed.astype(str).to_dict()


def test_option_that_holds_another():
    """No option asks for all that another does, and more."""
    rule = IfThen(when={"feature": "mortgage", "in": [1]}, then={"feature": "guarantor", "in": [1]})
    actions = ActionSet(dict.fromkeys(["guarantor", "mortgage"], Binary(direction="up")), [rule])
    X = pd.DataFrame([(0, 0), (1, 0), (1, 1)] * 20, columns=["guarantor", "mortgage"])
    changes = reports.draft_notices(
        explain(linear(-1, guarantor=2, mortgage=0.1), X, actions)
    ).changes
    options = [
        {name for name in X if name in text.lower()} for text in changes.text[changes.row == 0]
    ]
    assert options and not any(a < b for a in options for b in options), f"offers {options}"


def test_money_in_fractions_of_a_cent():
    """Where the wording gives two decimals, and cents would do, no option has more."""
    X = pd.DataFrame({"debt": np.random.default_rng(0).uniform(1225, 1244, 80).round(2)})
    model, actions = (
        linear(1234.5678, debt=-1),
        ActionSet({"debt": Real(direction="down", max_decrease=9.5)}),
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "wording.toml")).write_text(
            '[factors.debt]\nunit = "${}"\ndecimals = 2\n'
        )
        changes = reports.draft_notices(
            explain(model, X, actions), wording=reports.Wording.from_toml(path)
        ).changes
    in_cents = model.predict((X - 9.5).round(2))[changes.row] == 1
    too_fine = changes.text[in_cents & changes.text.str.contains(r"\.\d{3}")]
    assert in_cents.any() and too_fine.empty, (
        f"{len(too_fine)} options such as {too_fine.iloc[0]!r}"
    )


def test_joint_option_that_fails_if_overdone():
    """As with a single change, the letter cautions where going further is denied again."""
    actions = ActionSet(dict.fromkeys(EVERYONE, Integer(max=10, direction="up")))

    def options(top):
        model = DecisionTreeClassifier(random_state=0).fit(
            EVERYONE, EVERYONE.isin(range(3, top + 1)).all(axis=1)
        )
        assert model.predict(EVERYONE.tail(1)).item() == (top == 10)
        notices = reports.draft_notices(
            explain(model, EVERYONE, actions, target=True), sentences={"changes": "@@"}
        )
        return notices.text(0).partition("@@")[2]

    assert "A larger change may not have the same effect" in options(top=6)


def test_reasons_beside_a_knock_out_use_the_gaps_as_they_are():
    from lenders import brute_force_shapley
    from xgboost import XGBClassifier

    past = PAST[:900].assign(
        **{
            name: PAST.savings[::-1][:900].to_numpy() % n
            for name, n in zip("abcd", (2, 3, 5, 7), strict=True)
        }
    )
    past["income"] = past.income.mask(past.index % 3 == 0)
    model = XGBClassifier(n_estimators=9, max_depth=3).fit(past, GOOD[:900] & past.income.notna())
    result = explain(model, past[:6], SAVE, target=1, require=[{"feature": "income", "min": 0}])
    reasons = reports.draft_notices(result, reference=past).reasons.dropna(subset="shortfall")
    assert len(reasons)
    for row, its in reasons.groupby("row"):
        exact = brute_force_shapley(
            lambda X: model.predict(X, output_margin=True), past.loc[row], past
        )
        assert its.shortfall.tolist() == pytest.approx(
            [-exact[name] for name in its.factor], abs=1e-5
        )
