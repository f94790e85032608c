"""Storing, showing and checking action sets, and their integer programs."""

import tomllib
from pathlib import Path

import cvxpy as cp
import pandas as pd
import pytest

import resp

FORMAT_1 = Path(__file__).parent / "files" / "format-1.toml"
ACTIONS = resp.ActionSet.from_toml(FORMAT_1)
ROW = dict.fromkeys(ACTIONS.features, 0) | {"age": 30, "rate": 0.5, "income": 1.5}
ROW |= {"housing": "rent", "degree": "school"}


def test_a_format_1_file_opens_whole():
    assert ACTIONS.to_dict() == tomllib.loads(FORMAT_1.read_text(encoding="utf-8"))
    # (years, degree) x (rate, guarantor) x (housing, months) x one-hot x thermometer
    assert len(ACTIONS.reachable(ROW)) == 5 * 8 * 4 * 3 * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_round_trip(tmp_path, encoding):
    path = tmp_path / "actions.toml"
    text = ACTIONS.to_toml(path)
    assert resp.ActionSet.from_toml(path) == ACTIONS
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert resp.ActionSet.from_toml(path) == ACTIONS


def test_the_fingerprint_follows_the_meaning():
    reordered = resp.ActionSet(
        dict(reversed(list(ACTIONS.features.items()))), ACTIONS.constraints[::-1]
    )
    assert reordered.replace(age={"label": "Age"}).fingerprint() == ACTIONS.fingerprint()
    assert ACTIONS.tighten(years={"max_increase": 1}).fingerprint() != ACTIONS.fingerprint()


def test_it_shows_itself_in_words():
    page = ACTIONS.replace(age={"why": "<script>"})._repr_html_()
    assert "When years goes up by 1, age goes up by 1. Time passes" in page
    assert page.count("<li>") == len(ACTIONS.constraints) and "<script>" not in page
    assert "up by at most 2" in str(ACTIONS)


def test_check_lists_the_rows_and_their_rules():
    rows = [ROW, ROW | {"over_2": 1}, ROW | {"housing": "boat", "years": 99}]
    found = ACTIONS.check(pd.DataFrame(rows, index=["ok", "gap", "boat"]))
    assert found["row"].tolist() == ["gap", "boat"]
    assert found["problem"].tolist() == ["over_1 = 0, over_2 = 1", "housing = 'boat'"]
    assert found["rule"][0] == ACTIONS.constraints[2].sentence()


def test_the_formulation_solves_in_plain_cvxpy():
    program = ACTIONS.formulation(ROW)
    weights = {"age": -1, "degree": 3, "rate": 4, "guarantor": -0.5, "over_2": 1, "over_1": -2}
    goal = sum(weight * program.new[name] for name, weight in weights.items())
    best = cp.Problem(cp.Maximize(goal), program.constraints).solve(solver=cp.HIGHS)
    points = ACTIONS.reachable(ROW)
    points["degree"] = points["degree"].map({"school": 0, "bachelor": 1})
    assert best == pytest.approx((points[list(weights)] @ pd.Series(weights)).max())
    assert "age = 30 + step[years]" in str(program)
    assert "step[over_1] - step[over_2] >= 0" in str(program)


def test_single_actions_hold_what_is_forced():
    points = ACTIONS.single_actions(ROW, "degree")
    assert points[["degree", "years", "age"]].values.tolist() == [
        ["bachelor", 1, 31],
        ["bachelor", 2, 32],
    ]
    assert ACTIONS.single_actions(ROW, "age").empty
