"""Points, knock-outs and derived features, through the command."""

import io
import json
import shlex

import joblib
import numpy as np
import pandas as pd
import pytest
from lenders import GOOD, NUMBERS, PEOPLE, lender, scorecard
from sklearn.linear_model import LogisticRegression

import resp
from resp.cli import main
from resp.cli.require import read_rules
from resp.errors import DataError
from resp.files import read_table

X = PEOPLE.assign(income=PEOPLE["income"].clip(lower=1)).eval("dti = debt / income")
EXTRA = {"Bankrupt": ["no"] * 390 + ["Yes"] * 10, "home state": ["CA", "ny ", "TX", "NY"] * 100}
ACTIONS = resp.ActionSet(
    {
        "debt": resp.Integer(min=0, direction="down", max_decrease="0.5 * debt"),
        "income": resp.Real(mutable=False),
        "dti": resp.Derived(formula="debt / income"),
    }
)
JOB = "explain loans.csv --model card.pkl --actions actions.toml"
POINTS = f"{JOB} --min-points 560 --reference loans.csv"
CARD = scorecard(X[["dti", "age", "owner"]])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.assign(**EXTRA).to_csv("loans.csv", index=False)
    CARD.save("card.pkl")
    ACTIONS.to_toml("actions.toml")

    def run(command, status=0):
        code = main(shlex.split(command))
        out, err = capsys.readouterr()
        assert code == status, err
        return out, err

    return run


def decisions(text):
    return (pd.read_csv(io.StringIO(text))["decision"] == "approved").tolist()


def test_a_scorecard_with_points_a_ratio_and_knock_outs(run):
    rules = "--require 'DTI <= 2' --require 'bankrupt in no' --require 'home_state in CA, NY'"
    out, err = run(f"{POINTS} {rules} --record r.json --report r.html --notices n.csv")
    allowed = (X["dti"] <= 2) & (X.index < 390) & (X.index % 4 != 2)
    assert decisions(out) == ((CARD.score(X) >= 560) & allowed).tolist()
    assert "gives 560 points or more" in err and "home_state is CA or NY" in err
    assert "Warning" not in err and "no row holds" not in err
    with open("r.json") as file:
        record = json.load(file)
    assert record["min_points"] == 560 and record["require"] == [
        {"feature": "dti", "max": 2},
        {"feature": "bankrupt", "in": [0]},
        {"feature": "home_state", "in": ["CA", "NY"]},
    ]
    letters = pd.read_csv("n.csv", index_col="row")["text"]
    assert "home_state: TX. This by itself rules out approval." in letters[3]


def test_the_report_can_leave_out_who_is_locked_out(run, tmp_path):
    for flag in ("", "--no-lockout"):
        run(f"{POINTS} --require 'bankrupt = 0' --report r.html {flag}")
        assert ("Who is locked out" in (tmp_path / "r.html").read_text("utf-8")) != bool(flag)


def test_a_stale_ratio_is_pointed_out_even_in_an_approved_row(run, tmp_path):
    best = int(CARD.score(X).argmax())
    X.assign(dti=X["dti"] + 0.01 * (X.index == best)).to_csv("loans.csv", index=False)
    _, err = run(f"{JOB} --min-points 560 --report r.html --reference loans.csv")
    assert f"The first invalid row is {best + 1}. " in err and "dti is debt / income" in err
    assert "Of the approvals, 1 may be wrong" in (tmp_path / "r.html").read_text("utf-8")


def test_a_misspelt_value_of_a_rule_gets_a_warning(run):
    _, err = run(f"{JOB} --min-points 560 --require 'home state in CA, TXS'")
    assert "no row holds 'TXS' in 'home state'" in err and "'TX'" in err
    X.assign(state=["C.A.", *["CA"] * 399]).to_csv("loans.csv", index=False)
    _, err = run(f"{JOB} --min-points 560 --require 'state in CA'")
    assert "row 1 (line 2), column 'state': 'C.A.' is not quite 'CA'" in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--require 'bankrupcy in 0'", "no column 'bankrupcy'.*Bankrupt"),
        ("--require 'home state <= 3'", "'CA' is not a number"),
        ("--min-points 560 --target 0", "--target does nothing with --min-points"),
        ("--no-lockout", "--no-lockout does nothing without --report"),
        ("--min-points nan", "must be a number"),
        ("--target 2", "classes are 0, 1"),
    ],
)
def test_a_policy_that_does_not_fit_is_refused(run, options, message):
    assert pd.Series([run(f"{JOB} {options}", 1)[1]]).str.contains(message).item()


LEVELS = resp.ActionSet(
    {
        "checking": resp.Ordinal(values=["< 0 DM", "0 to 200, DM", "in credit"]),
        "months in file": resp.Integer(mutable=False),
        "guarantor": resp.Binary(),
    }
)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("dti<=.43", {"feature": "dti", "max": 0.43}),
        ("`years in job` ≥ -1", {"feature": "years in job", "min": -1}),
        ("Months in file in (1, 2)", {"feature": "months in file", "in": [1, 2]}),
        ("guarantor = Yes", {"feature": "guarantor", "in": [1]}),
        ("checking >= In Credit", {"feature": "checking", "min": "in credit"}),
        (
            'checking IN < 0 DM, "0 to 200, DM"',
            {"feature": "checking", "in": ["< 0 DM", "0 to 200, DM"]},
        ),
        ("state in ['CA', 'NY']", {"feature": "state", "in": ["CA", "NY"]}),
    ],
)
def test_a_rule_as_people_write_it(text, rule):
    assert read_rules([text], LEVELS, len) == [rule]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rule"),
        ("dti", "no rule"),
        ("<= 3", "no rule"),
        ("dti <=", "no rule"),
        ("dti < 0.43", "limits included"),
        ("state not in TX", "limits included"),
        ("state != TX", "limits included"),
        ("dti <= 43%", "not a plain number"),
        ("dti <= 0,43", "not a plain number"),
        ("dti <= nan", "not a plain number"),
        ("0.1 <= dti <= 0.4", "of its own"),
        ("limit in 1,000", "none inside a number"),
        ("state in CA,", "value is missing"),
        ("state in []", "value is missing"),
        ("guarantor in 2", "Use 0 or 1"),
        ("checking in in credt", "Did you mean 'in credit'"),
    ],
)
def test_a_bad_rule_is_quoted_with_its_fault(text, message):
    with pytest.raises(DataError, match=f"--require .*{message}"):
        read_rules([text], LEVELS, len)


def test_a_ratio_with_a_zero_denominator_is_read(tmp_path):
    (path := tmp_path / "a.csv").write_text("debt,income,dti\n1,0,inf\n1,0,#DIV/0!\n2,1,2\n")
    read = read_table(path, ACTIONS)
    np.testing.assert_array_equal(read["dti"], [np.inf, np.nan, 2])
    assert ACTIONS.check(read).empty


def test_a_draft_keeps_a_ratio_with_a_zero_denominator(run):
    some = X[["debt", "income"]].assign(income=[0, *X["income"][1:]]).eval("dti = debt / income")
    some.to_csv("loans.csv", index=False)
    assert 'dti = { type = "real"' in run("init loans.csv --out -")[0]


def test_a_model_without_names_and_a_rule_on_another_column(run):
    model = LogisticRegression().fit(X[list(NUMBERS)].to_numpy(), GOOD)
    joblib.dump(model, "card.pkl")
    resp.ActionSet.infer(X[list(NUMBERS)]).to_toml("actions.toml")
    out, _ = run(f"{JOB} --require 'bankrupt = 0'")
    assert (
        decisions(out)
        == ((model.predict(X[list(NUMBERS)].to_numpy()) == 1) & (X.index < 390)).tolist()
    )


@pytest.mark.parametrize(
    "name", ["scorecard", "lightgbm booster categories", "catboost categories"]
)
def test_a_draft_keeps_the_models_own_yes_and_no(run, name):
    model, table, _ = lender(name)
    joblib.dump(model, "card.pkl")
    table.to_csv("loans.csv", index=False)
    draft, _ = run("init loans.csv --model card.pkl --out -")
    with open("actions.toml", "w") as file:
        file.write(draft)
    assert set(resp.ActionSet.from_toml("actions.toml").features["owner"].values) == {"yes", "no"}
    expected = resp.explain(model, table, resp.ActionSet({}), target=0).decision == "approved"
    assert decisions(run(f"{JOB} --target 0")[0]) == expected.tolist()
