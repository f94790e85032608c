"""What the command does when a user forgets something."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from faults.common import (
    EVERYONE,
    GOOD,
    ONE_STEP_EACH,
    PAST,
    SAVE,
    Job,
    attempt,
    by_brute_force,
    linear,
)
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import resp
from resp import ActionSet, Integer, Real, explain


def usual_job():
    return Job(LogisticRegression().fit(PAST, GOOD), EVERYONE, SAVE, PAST[:300])


def writes_results_and_report(model):
    past = PAST.assign(
        income=PAST.income + 0.5, job=np.resize([f"job {i}" for i in range(30)], len(PAST))
    )
    job = Job(
        model.fit(past, GOOD),
        past[:100],
        ActionSet({"savings": Integer(max=6, direction="up")}),
        past[:300],
    )
    job.run("--target 1 --out results.csv --report report.html")
    assert (
        (job.table("results.csv").decision == "approved").to_numpy() == model.predict(past[:100])
    ).all()
    assert "no region can be proved" in job.text("report.html")
    assert "What holds them back" in job.text("report.html")


def test_report_with_a_clipping_scaler():
    """Where no region can be proved, the results and the report are written all the same."""
    scale = make_column_transformer((MinMaxScaler(clip=True), ["savings", "income"]))
    writes_results_and_report(make_pipeline(scale, LogisticRegression()))


def test_letters_before_the_approved_class_is_stated():
    """Where 1 means default and --target is forgotten, no good customer gets a denial."""
    model = LogisticRegression().fit(PAST, 1 - GOOD)
    job = Job(model, EVERYONE, ActionSet({"savings": Integer(min=0, max=10)}), PAST[:300])
    good = set(job.ids[model.predict(EVERYONE) == 0])
    wronged = job.run("--out results.csv --letters letters.html").written_to() & good
    assert not wronged, f"{len(wronged)} of {len(good)} good customers get a denial letter"
    assert job.refused("need:\\s+--target")
    assert (
        job.run("--target 0 --out results.csv --letters stated.html").written_to("stated.html")
        - good
    ), job.said


def test_letters_that_are_flagged_are_held():
    """By default, the file to print holds the ready letters and none that is listed for review."""
    job = Job(LogisticRegression().fit(PAST, GOOD), EVERYONE, ONE_STEP_EACH, PAST[:300])
    job.run("--target 1 --out results.csv --letters letters.html --notices notices.csv")
    notices = job.table("notices.csv")
    flagged = set(notices.index[notices.review != ""])
    assert flagged and job.written_to() - flagged
    assert not (printed := job.written_to() & flagged), (
        f"{len(printed)} of {len(flagged)} flagged letters are printed"
    )
    assert job.told(f"{len(flagged)} people still await a letter")


def test_special_code_that_is_not_declared():
    """Nobody is advised to raise a -9, among values of 0 to 50."""
    months = np.resize([*range(51), -9, -9, -9, -7, 999], 280)
    X = pd.DataFrame({"months": months, "savings": np.resize(range(11), 280)})
    job = Job(
        linear(2.5, months=1, savings=0.1),
        X,
        ActionSet({"months": Integer(direction="up", max_increase=12)}),
    )
    assert job.run("--out results.csv").refused("'months' holds -9, -7, 999")
    (line,) = lines_to_paste(job.said)
    (job.folder / "actions.toml").write_text(f"[features]\n{line}")
    assert not any(job.run("--out results.csv").table("results.csv").change_1[months == -9])


def lines_to_paste(message):
    return [line.strip() for line in message.splitlines() if line.startswith("    ")]


@pytest.mark.parametrize(
    ("values", "keys", "codes"),
    [
        ([-9], {"min": 0, "max": 50}, "-9"),
        ([-1, *range(30)], {"max": 50}, "-1"),
        ([-999, -30, -12, 4, 18], {"max": 50}, "-999"),
        ([*range(20), 96, 98], {"min": 0, "direction": "down"}, "96, 98"),
        ([-9, *range(30)], {"min": -9, "max": 50}, None),
        ([-9, *range(30)], {"max": 50, "special": [-9]}, None),
        ([999, *range(30)], {"max": 50}, None),  # it cannot move
        (range(-9, 30), {"max": 50}, None),
        ([3, 20, 31, 99], {"min": 0, "direction": "down"}, None),
        ([-9, -3, -2, -1, *range(30)], {"max": 50}, "-9, -3, -2, -1"),
        ([-88, -9, 3], {"min": 0, "max": 50}, "-88, -9"),
        ([999], {"min": 300, "max": 850, "direction": "both"}, "999"),
        ([-9], {"max": 50}, "-9"),
        ([-999], {"max": 50}, "-999"),
        ([-120, *range(30)], {"max": 50}, None),
        (range(60, 100), {"max_increase": 5}, None),
    ],
)
def test_which_values_pass_for_codes(values, keys, codes):
    actions = ActionSet({"a": Integer(**{"direction": "up"} | keys)})
    result, said = attempt(
        lambda: explain(lambda X: X.a > 40, pd.DataFrame({"a": values}), actions)
    )
    assert f"holds {codes}," in said if codes else result is not None


def test_ratio_that_is_not_declared():
    """A stored ratio of two columns, one of which may move, stops the run."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"balance": random.integers(5, 40, 100) * 100, "income": random.integers(3000, 6000, 100)}
    )
    X["dti"] = X.balance / X.income
    model = linear(4, balance=-1e-5, income=1e-5, dti=-10)
    actions = ActionSet({"balance": Integer(min=0, direction="down", step=100, max_decrease=1000)})
    job = Job(model, X, actions)
    assert job.run("--out results.csv").refused("'dti' is balance / income")
    *derived, independent = lines_to_paste(job.said)
    declared = job.text("actions.toml").replace(
        "[features.balance]", "[features]\n{}\n[features.balance]"
    )
    for lines, approves in (
        (derived, lambda P: model.predict(P.assign(dti=P.balance / P.income))),
        ([independent], model.predict),
    ):
        (job.folder / "actions.toml").write_text(declared.format("\n".join(lines)))
        statuses = job.run("--out results.csv").table("results.csv").status
        assert statuses.tolist() == by_brute_force(approves, X, actions)


RANDOM = np.random.default_rng(0)
LOANS = pd.DataFrame(
    {"debt": RANDOM.integers(500, 4000, 200), "income": RANDOM.integers(3000, 6000, 200)}
)
PAY_OFF = {"debt": Integer(min=0, direction="down", step=100)}
RATIO = LOANS.debt / LOANS.income


@pytest.mark.parametrize(
    ("column", "n_rows"),
    [
        (RATIO, 3),
        (RATIO.round(2), 200),
        ((100 * RATIO).round(1), 30),
        (RATIO.clip(upper=0.6), 200),
        (1 - RATIO, 20),
        (RATIO.where(LOANS.index % 4 == 0), 200),
        (LOANS.income - LOANS.debt, 200),
        (np.log(LOANS.debt), 200),
    ],
    ids=["few", "rounded", "percent", "capped", "rest", "gaps", "difference", "logarithm"],
)
@pytest.mark.parametrize(
    "listed", [{}, {"stored": Real(mutable=False)}], ids=["unlisted", "immutable"]
)
def test_a_stored_column_that_would_go_stale(column, n_rows, listed):
    X = LOANS.assign(stored=column)[["stored", "income", "debt"]][:n_rows]
    with pytest.raises(resp.ActionSetError, match="would stay as it is when 'debt' changes"):
        explain(lambda X: X.stored < 0, X, ActionSet(PAY_OFF | listed))


def test_a_stale_total_whose_other_part_the_model_does_not_read():
    X = LOANS.assign(total=LOANS.debt + LOANS.income)[["total", "debt", "income"]]
    with pytest.raises(resp.ActionSetError, match="'total' is debt . income"):
        explain(linear(1, total=-0.001), X, ActionSet(PAY_OFF))


def test_the_command_finds_a_stale_ratio_in_its_reference():
    X = LOANS.assign(dti=RATIO)
    job = Job(linear(1, dti=-3), X[:1], ActionSet(PAY_OFF), X)
    assert job.run("--out results.csv").refused("'dti' is") and not job.text("results.csv")


def test_an_explainer_finds_a_stale_ratio_in_its_reference():
    with pytest.raises(resp.ActionSetError, match="'dti' is debt / income"):
        resp.Explainer(linear(1, dti=-3), ActionSet(PAY_OFF), LOANS.assign(dti=RATIO))


def test_a_reference_too_small_to_show_a_stale_ratio_leaves_it_to_each_batch():
    X = LOANS.assign(dti=RATIO)
    explainer = resp.Explainer(linear(1, dti=-3), ActionSet(PAY_OFF), X[:1])
    with pytest.raises(resp.ActionSetError, match="'dti' is debt / income"):
        explainer.explain(X)


def test_a_stored_column_that_does_no_harm():
    X = LOANS.assign(dti=RATIO, left=LOANS.income - LOANS.debt)
    link = resp.Link(source="debt", target="left", per_unit=-1)
    for model, actions in (
        (linear(1, debt=-0.001), ActionSet(PAY_OFF)),
        (linear(1, dti=-3, debt=0, income=0), ActionSet({"dti": Real(min=0, direction="down")})),
        (linear(-2, left=0.001), ActionSet(PAY_OFF | {"left": Integer(mutable=False)}, [link])),
    ):
        assert "single" in set(explain(model, X, actions).status)


def test_the_results_outlive_any_fault_in_the_report(monkeypatch):
    monkeypatch.setattr(resp.Result, "_obstacles", lambda *_: 1 / 0)
    job = Job(LogisticRegression().fit(PAST, GOOD), EVERYONE, ONE_STEP_EACH, PAST[:300])
    job.run("--target 1 --out results.csv --letters letters.html --report report.html")
    assert job.refused("ZeroDivisionError") and job.written_to()
    assert len(job.table("results.csv")) == len(EVERYONE)


def record_of(job):
    (job.folder / "record.json").unlink(missing_ok=True)
    return json.loads(
        job.run("--target 1 --out results.csv --record record.json").text("record.json")
    )


def test_record_tells_two_tables_apart():
    """It holds a fingerprint that stays with the table, and changes with one cell."""

    def fingerprints():
        return set(re.findall(r"[\w+/=]{8,}", json.dumps(record_of(job))))

    job = usual_job()
    lasting = fingerprints() & fingerprints()
    job.put(EVERYONE.assign(income=[1, *EVERYONE.income[1:]]))
    assert lasting - fingerprints(), "two different tables have the same record"


def test_record_has_the_versions_of_libraries():
    """It gives the version of the model's library, on which the model's fingerprint depends."""
    record = record_of(usual_job())
    assert sklearn.__version__ in json.dumps(record), (
        f"no version of scikit-learn among {list(record)}"
    )
