"""A draft points out the columns that two others give, and no others."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest

import resp
from resp.draft import draft_toml

N = 1000
RNG = np.random.default_rng(0)
DEBT, INCOME = RNG.lognormal(7, 1, N).round(2), RNG.lognormal(8, 0.4, N).round()
GAPS = np.where(RNG.random(N) < 0.3, np.nan, INCOME)
ZEROS = pd.Series(INCOME * (RNG.random(N) < 0.9))
FEW, MORE = RNG.poisson(1, (2, N))


def suggested(X):
    """The lines that the draft suggests, as the file would hold them."""
    whys = [feature.why or "" for feature in resp.ActionSet.infer(X).features.values()]
    return tomllib.loads("\n".join(why.partition("If so, use: ")[2] for why in whys))


@pytest.mark.parametrize(
    ("a", "b", "c", "formula"),
    [
        (DEBT, INCOME, DEBT / INCOME, "a / b"),
        (DEBT, INCOME, (DEBT / INCOME).astype("float32"), "a / b"),
        (DEBT, INCOME, (DEBT / INCOME).round(2), "round(a / b, 2)"),
        (DEBT, INCOME, (DEBT / INCOME).round(3).astype("float32"), "round(a / b, 3)"),
        (DEBT, INCOME, 100 * DEBT / INCOME, "100 * a / b"),
        (DEBT, INCOME, (100 * DEBT / INCOME).round().astype(int), "round(100 * a / b, 0)"),
        (DEBT, pd.array(GAPS, "Int64"), DEBT / GAPS, "a / b"),
        (DEBT, ZEROS, DEBT / ZEROS, "a / b"),
        (DEBT, INCOME, DEBT + INCOME, "a + b"),
        (DEBT, GAPS, GAPS - DEBT, "b - a"),
        (FEW, MORE, FEW + MORE, "a + b"),
        (DEBT, INCOME, (12 * DEBT / INCOME).round(4), "round(12 * a / b, 4)"),
        (DEBT, ZEROS, DEBT / (ZEROS + 1), "a / (b + 1)"),
        (DEBT, INCOME, INCOME / 12, "b / 12"),
        (DEBT, INCOME, np.log1p(DEBT), "log(a + 1)"),
        (FEW + 2, INCOME, (FEW + 2) * INCOME, "a * b"),
    ],
)
def test_the_suggested_line_fits_every_row(a, b, c, formula):
    X = pd.DataFrame({"a": a, "noise": RNG.normal(size=N), "b": b, "c": c})
    lines = suggested(X)
    assert lines == {"c": {"type": "derived", "formula": formula}}
    draft = resp.ActionSet.infer(X)
    assert "Some rows may not fit" not in draft.features["c"].why
    assert draft.features["c"].type != "derived" and draft.replace(**lines).check(X).empty


def test_a_ratio_is_named_wherever_it_stands_and_a_chain_has_no_cycle():
    total = DEBT + FEW * 50
    X = pd.DataFrame(
        {"dti": total / INCOME, "debt": DEBT, "fees": FEW * 50, "total": total, "income": INCOME}
    )
    formulas = {name: keys["formula"] for name, keys in suggested(X).items()}
    assert formulas == {"dti": "total / income", "total": "debt + fees"}


@pytest.mark.parametrize(("income", "fill"), [(GAPS, 0), (np.nan_to_num(GAPS, nan=-9), -9)])
def test_a_ratio_with_filled_gaps_is_named_with_a_doubt(income, fill):
    X = pd.DataFrame({"a": DEBT, "b": income, "c": np.nan_to_num(DEBT / GAPS, nan=fill)})
    assert suggested(X)["c"]["formula"] == "a / b"
    assert "Some rows may not fit" in resp.ActionSet.infer(X).features["c"].why


def test_the_drafted_files_line_can_take_the_place_of_the_one_below():
    name = 'net "income" of the applicant and of everyone else who lives in the same household'
    X = pd.DataFrame({"debt": DEBT, name: INCOME, "debt ratio": DEBT / INCOME})
    text = re.sub(r'# ("debt ratio" = .*\n).*\n', lambda found: found[1], draft_toml(X))
    actions = resp.ActionSet.from_dict(tomllib.loads(text))
    assert actions.features["debt ratio"].formula == f"debt / `{name}`"
    assert actions.check(X).empty


def test_a_draft_for_a_model_keeps_the_parts_that_it_does_not_read():
    total = DEBT + FEW * 50
    X = pd.DataFrame({"debt": DEBT, "fees": FEW * 50, "total": total, "income": INCOME})
    X = X.assign(dti=total / INCOME, other=MORE, home=np.where(FEW, "rent", "own"))
    assert set(X) - set(tomllib.loads(draft_toml(X, ["dti"]))["features"]) == {"other", "home"}
    assert list(tomllib.loads(draft_toml(X[["home"]], ["home"]))["features"]) == ["home"]


RARE = np.where(np.arange(N) % 400 == 7, 3, 0)
FLAGS = RNG.integers(0, 2, (2, N))


@pytest.mark.parametrize(
    "columns",
    [
        [*FLAGS, FLAGS.sum(axis=0)],
        [INCOME, np.full(N, 12), INCOME + 12],
        [INCOME, INCOME, np.zeros(N), np.ones(N)],
        [INCOME, RNG.random(N) / 10, 1 + RNG.random(N) / 1e5, INCOME],
        [RARE, np.roll(RARE, 1), np.roll(RARE, 2), RARE + np.roll(RARE, 1)],
        [[2, 3, 4], [5, 7, 9], [7, 10, 13]],
        [DEBT, INCOME, DEBT + INCOME + (np.arange(N) % 3 == 0)],
        list(RNG.poisson(0.3, (100, 40))),
        list(np.where(RNG.random((100, N)) < 0.5, np.nan, RNG.poisson(2, (100, N)))),
    ],
    ids=[
        "flags",
        "constant",
        "copy",
        "near copy",
        "rare",
        "short",
        "a third off",
        "counts",
        "gaps",
    ],
)
def test_no_false_alarm(columns):
    assert not suggested(pd.DataFrame({f"c{at}": column for at, column in enumerate(columns)}))
