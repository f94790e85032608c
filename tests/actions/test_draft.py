import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import resp
from resp.draft import draft_toml, infer_features
from resp.errors import DataError

N = 60
RNG = np.random.default_rng(0)
LEVEL, INCOME = np.arange(N) % 3, np.arange(N) % 7 * 1000.5
X = pd.DataFrame(
    {
        "customer_id": RNG.permutation(1000)[:N],
        "name": [f"A{n}" for n in range(N)],
        "seen": pd.date_range("2025-01-01", periods=N),
        "signed": ["31.01.2025", "2025-02-01"] * (N // 2),
        "loans": np.where(np.arange(N) == 5, np.nan, np.arange(N) % 4),
        "months": pd.array([-9, -7, *(np.arange(N - 3) % 30), 999], dtype="Int64"),
        "net income": INCOME,
        "guarantor": RNG.random(N) < 0.5,
        'kind "of"\njob': np.array(["clerk", 'a "b"\nc', "none"])[LEVEL],
        "degree": pd.Categorical.from_codes(LEVEL, ["school", "bachelor", "master"], ordered=True),
        **{f"home_{name}": n == LEVEL for n, name in enumerate(["rent", "own_flat", "free"])},
        **{f"income_geq_{n}k": (n * 1000 <= INCOME).astype(int) for n in (5, 1, 3)},
        **{name: np.arange(N) % 2 == n for n, name in enumerate(["town", "village"])},
        "empty": np.nan,
    }
)
with pytest.warns(UserWarning, match="is a date"):
    FEATURES = infer_features(X)["features"]

pytestmark = pytest.mark.filterwarnings("ignore:The column '(seen|signed)'")


def test_the_draft_fits_its_data_and_lets_nothing_change():
    actions = resp.ActionSet.infer(X)
    assert actions.mutable == () == actions.constraints
    assert actions.check(X).empty
    assert len(actions.reachable(X.iloc[0])) == 1


def test_types_and_ranges():
    assert FEATURES["loans"] == {"type": "integer", "mutable": False, "min": 0, "max": 3}
    assert FEATURES["net income"] == {"type": "real", "mutable": False, "min": 0, "max": 6003}
    assert FEATURES["guarantor"] == {"type": "binary", "mutable": False}
    assert FEATURES["degree"]["type"] == "ordinal"
    assert FEATURES["degree"]["values"] == ["school", "bachelor", "master"]
    assert set(X) - set(FEATURES) == {"name", "seen", "signed", "empty"}


def test_guesses_are_pointed_out():
    assert "Likely an id" in FEATURES["customer_id"]["why"]
    assert "special = [-9, -7, 999]" in FEATURES["months"]["why"]
    assert "one-hot group: ['home_rent', 'home_own_flat', 'home_free']" in str(
        FEATURES["home_free"]
    )
    assert "one-hot group: ['town', 'village']" in FEATURES["town"]["why"]
    lowest_first = ["income_geq_1k", "income_geq_3k", "income_geq_5k"]
    assert f"thermometer group: {lowest_first}" in FEATURES["income_geq_5k"]["why"]


def test_the_file_holds_the_same_draft_and_its_suggested_rules_hold():
    text = draft_toml(X)
    written = resp.ActionSet.from_dict(tomllib.loads(text))
    assert written.fingerprint() == resp.ActionSet.infer(X).fingerprint()
    assert "# name is left out. Likely an id" in text

    top, rules = text.split("\n# Every row obeys", 1)
    lines = [line[2:] for line in rules.splitlines() if "=" in line or "[[" in line]
    with_rules = resp.ActionSet.from_dict(tomllib.loads("\n".join([top, *lines])))
    assert sorted(rule.kind for rule in with_rules.constraints) == ["one_hot"] * 2 + ["thermometer"]
    assert with_rules.check(X).empty


@pytest.mark.parametrize(
    "table", [X.iloc[:0], X[["loans", "loans"]], X[["seen"]], pd.DataFrame([[1]]), np.eye(2)]
)
def test_a_table_that_gives_no_draft(table):
    with pytest.raises(DataError):
        infer_features(table)


@pytest.mark.parametrize(
    "date",
    ["2025-03-05", "2025-03-05T10:30:00Z", "3/5/25", "05.03.2025 10:30", "2025-03", "03/2025"]
    + ["Mar-2025", "05-Mar-25", "05MAR2025", "March 5, 2025", "5 March 2025", "5. März 2025"],
)
def test_dates_are_left_out_with_a_warning(date):
    with pytest.warns(UserWarning, match=f"'opened' is left out.*{date}' is a date") as caught:
        actions = resp.ActionSet.infer(pd.DataFrame({"opened": [date] * 2, "age": [30, 40]}))
    assert list(actions.features) == ["age"]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (["35%", " 7.5 %", "35%"], "is a percentage"),
        (["35%", "unknown", "80%", "80%"], "is a percentage"),
        (["2025-03-05", "never", "never"], "is a date"),
        (["rent", "own", "#REF!", "own"], "error"),
    ],
)
def test_no_lookalike_is_drafted_as_levels_without_a_word(values, words):
    with pytest.warns(UserWarning, match=f"'x' is drafted as levels.*{words}"):
        actions = resp.ActionSet.infer(pd.DataFrame({"x": values}))
    assert words in actions.features["x"].why


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        ([" 35%", "7.5 %"], [35, 7.5]),
        (["35,5 %", "7%"], [35.5, 7]),
        ([f"{n}%" for n in range(200)], list(range(200))),
        (["31.01.2024", "2025-02-01", "Dec-2015"], [2024, 2025, 2015]),
    ],
)
def test_the_conversion_in_the_warning_works(values, numbers):
    table = pd.DataFrame({"it's": values, "age": 30})
    with pytest.warns(UserWarning) as caught:
        infer_features(table)
    (code,) = re.findall("In pandas, (.*) gives", str(caught[0].message))
    assert eval(code, {"X": table, "pd": pd}).tolist() == numbers


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "levels", [["18-25", "26-35"], ["<10%", "10-20%"], ["may", "june"], ["none", "half", "100%"]]
)
def test_ordinary_levels_get_no_warning(levels):
    assert infer_features(pd.DataFrame({"x": levels * 2}))["features"]["x"]["type"] == "category"
