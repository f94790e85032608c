import io
import json
import re
import shlex
import subprocess
import sys
import warnings
import zipfile
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import resp
from resp.cli import main

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "income": RNG.uniform(1000, 5000, 60).round(2),
        "housing": RNG.choice(["rent", "own"], 60),
        "guarantor": RNG.integers(0, 2, 60),
    }
)
GOOD = X["income"] + 900 * X["guarantor"] + 500 * (X["housing"] == "own") > 3800
IDS = [f"{60 - n:04d}" for n in range(60)]
ACTIONS = resp.ActionSet(
    {
        "income": resp.Real(direction="up", step=50, max_increase=600),
        "housing": resp.Category(values=["rent", "own"], mutable=False),
        "guarantor": resp.Binary(direction="up"),
    }
)
JOB = "explain loans.csv --model model.joblib --actions actions.toml --id id"
STATED = f"{JOB} --target 1 --reference loans.csv"


def fitted(y):
    encode = make_column_transformer((OneHotEncoder(), ["housing"]), remainder=StandardScaler())
    return make_pipeline(encode, LogisticRegression()).fit(X, y)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X.assign(id=IDS).to_csv("loans.csv", index=False)
    joblib.dump(fitted(GOOD.astype(int)), "model.joblib")
    ACTIONS.to_toml("actions.toml")

    def run(command, status=0):
        code = main(shlex.split(command))
        out, err = capsys.readouterr()
        assert code == status, err
        return err if status else out

    return run


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"row": str})


def test_a_line_for_each_row_as_python_gives_it(run):
    lines = table(run(f"{JOB} --threshold 0.7"))
    result = resp.explain(joblib.load("model.joblib"), X, ACTIONS, threshold=0.7)
    assert list(lines.columns[:3]) == ["row", "status", "reason_1"]
    assert lines["row"].tolist() == IDS
    assert lines["status"].tolist() == result.status.tolist()
    assert set(lines["status"]) == {"approved", "single", "joint", "fixed"}
    assert lines["reason_1"].dropna().tolist() == result.reasons(k=1)["feature"].tolist()


def test_other_formats_give_the_same_lines(run, tmp_path):
    clean, loans = run(JOB), X.assign(id=IDS)
    messy = loans.assign(guarantor=np.where(X["guarantor"], "Yes", "no "))
    messy = messy.assign(housing=X["housing"].str.upper()).rename(columns=str.title).iloc[:, ::-1]
    text = "Anträge im März\n\n" + messy.to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "messy.csv").write_text(text, encoding="cp1252")
    messy.to_excel("messy.xlsx", startrow=2, index=False)
    messy.to_csv("messy.tsv", sep="\t", encoding="utf-16")
    loans.to_parquet("messy.parquet")
    for ending in ("csv", "xlsx", "tsv", "parquet"):
        assert run(JOB.replace("loans.csv", f"messy.{ending}")) == clean
    skops.io.dump(joblib.load("model.joblib"), "model.skops")
    assert run(JOB.replace("joblib", "skops")) == clean


def test_xgboost_json_with_categories(run):
    typed = X.astype({"housing": "category"})
    model = xgboost.XGBClassifier(n_estimators=10, enable_categorical=True).fit(typed, GOOD)
    model.save_model("model.json")
    statuses = table(run(JOB.replace("joblib", "json")))["status"]
    assert statuses.tolist() == resp.explain(model, typed, ACTIONS).status.tolist()


@pytest.mark.parametrize(
    ("good", "bad", "text"),
    [("good", "bad", "Good"), (True, False, "true"), (0, 1, "0"), (-1, 1, "-1"), ("1", "2", "1")],
)
def test_target_text_is_matched_to_the_classes(run, good, bad, text):
    expected = table(run(JOB))["status"]
    joblib.dump(fitted(np.where(GOOD, good, bad)), "model.joblib")
    assert table(run(f"{JOB} --target {text}"))["status"].equals(expected)


def test_a_model_without_names_is_never_fed_shuffled_columns(run):
    names = ["income", "guarantor"]
    joblib.dump(LogisticRegression().fit(X[names].to_numpy(), GOOD), "model.joblib")
    resp.ActionSet({name: ACTIONS.features[name] for name in names}).to_toml("actions.toml")
    assert len(table(run(JOB))) == 60
    X[names[::-1]].assign(id=IDS).to_csv("loans.csv", index=False)
    assert "order" in run(JOB, 1)


def test_all_outputs(run, tmp_path):
    X.assign(id=["=1+1", *IDS[1:]]).to_csv("loans.csv", index=False)
    printed = run(JOB)
    assert not run(f"{STATED} --out r.csv --report r.html --notices n.xlsx --record r.json")
    assert (tmp_path / "r.csv").read_bytes() == printed.encode()
    assert table(printed)["row"][0] == "'=1+1"
    record = json.loads((tmp_path / "r.json").read_text())
    assert record["model"] in (tmp_path / "r.html").read_text(encoding="utf-8")
    notices = pd.read_excel("n.xlsx")
    assert len(notices) == (table(printed)["status"] != "approved").sum()
    assert notices["text"].str.contains("\n1. ").all()

    X.assign(id=IDS)[table(printed)["status"] != "approved"][:1].to_csv("one.csv", index=False)
    run(f"{JOB.replace('loans', 'one')} --target 1 --reference loans.csv --notices n.csv")
    assert pd.read_csv("n.csv")["text"].item() == notices["text"][0]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("--out loans.csv", "it is an input"),
        ("--report ./actions.toml", "it is an input"),
        ("--out results.pdf", "must end in"),
        ("--target good", "classes are 0, 1"),
        ("--threshold 70", "70"),
        ("--id customer", "no column 'customer'"),
        ("--model loans.csv", "A model file ends in"),
        ("--actions absent.toml", "absent.toml"),
        ("--encoding klingon", "not an encoding"),
        ("--wording absent.toml", "absent.toml"),
        ("--wording actions.toml", "unknown key 'features'"),
        ("--letters loans.csv", "it is an input"),
        ("--by housing", "without --report"),
        ("--hold", "without --letters"),
        ("--target 1 --reference loans.csv --report r.html --by housng", "Did you mean 'housing'"),
        ("--target 1 --reference loans.csv --report r.html --by income", "Cut it into bands"),
        (
            "--target 1 --reference loans.csv --report r.html --audit housing",
            "'own' is no known code",
        ),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(run, tmp_path, extra, message):
    (tmp_path / "old.csv").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    error = run(f"{JOB} --out old.csv {extra}", 1)
    assert message in error and error.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


WORDING = """
sensitive = ["housing"]
letter = { creditor = "Example Bank", recipient = "Dear {name}" }
codes = { 01 = ["income"], 02 = ["guarantor", "housing"], 09 = [] }
factors.income = { unit = "${}", decimals = 2, change = "Earn {change} more." }
"""


def test_letters_in_the_lenders_words(run, tmp_path):
    (tmp_path / "w.toml").write_text(WORDING)
    X.assign(id=IDS, name=[f"Person {n}" for n in IDS]).to_csv("loans.csv", index=False)
    job = f"{STATED} --wording w.toml --notices n.csv --letters l.html"
    results, notices = table(run(job)), table((tmp_path / "n.csv").read_text("utf-8"))
    advice = results.set_index("row").query("reason_1 == 'income'")["change_1"]
    assert advice.str.fullmatch(r"Earn \$\d+0\.00 more").all() and len(advice)
    assert all(text in notices.set_index("row")["text"][row] for row, text in advice.items())
    assert set(notices["codes"]) <= {"01", "02", "01; 02", "02; 01"}

    def addressed():
        return re.findall(r"Dear Person (\d+)", (tmp_path / "l.html").read_text("utf-8"))

    held = notices["review"].notna()
    assert addressed() == notices["row"][~held].tolist() != []
    run(f"{job} --no-hold")
    assert addressed() == [*notices["row"][~held], *notices["row"][held]] and held.any()
    run(f"{job} --hold")
    assert addressed() == notices["row"][~held].tolist()


def test_a_margin_reaches_the_table_the_notices_and_the_record(run, tmp_path):
    plain = table(run(JOB))
    wide = table(run(f"{STATED} --margin 0.1 --notices n.csv --record r.json"))
    result = resp.explain(joblib.load("model.joblib"), X, ACTIONS)
    assert wide["reason_1"].dropna().tolist() == result.advice(1, margin=0.1)["feature"].tolist()
    assert wide["status"].equals(plain["status"]) and not wide["change_1"].equals(plain["change_1"])
    expected = resp.reports.draft_notices(result, margin=0.1).table["text"]
    assert pd.read_csv("n.csv")["text"].tolist() == expected.tolist()
    assert json.loads((tmp_path / "r.json").read_text())["margin"] == 0.1


@pytest.mark.parametrize(
    "cells", [["01", "02"], [1, 2.0], ["01; 02", ""], ["1|2", "02"], ["income", "02"]]
)
def test_the_report_audits_codes_and_compares_groups(run, tmp_path, cells):
    (tmp_path / "w.toml").write_text(WORDING.replace("{name}", "applicant"))
    X.assign(id=IDS, first=cells[0], second=cells[1]).to_csv("loans.csv", index=False)
    job = f"{STATED} --wording w.toml --report r.html --by Housing --audit FIRST --audit second"
    status, page = table(run(job))["status"], (tmp_path / "r.html").read_text("utf-8")
    single, denied = (status == "single").sum(), (status != "approved").sum()
    assert f"{single} ({single / denied:.1%}) have at least one responsive reason" in page
    renters = (status != "approved")[X["housing"] == "rent"]
    assert f"<small>{renters.sum()} of {len(renters)}</small>" in page


@pytest.mark.filterwarnings("always")
@pytest.mark.parametrize(
    ("rows", "extra", "message"),
    [
        (X.assign(id=IDS), "--report out.pdf", "out.pdf will hold HTML"),
        (X.assign(id=IDS), "--letters out.docx", "out.docx will hold HTML"),
        (X.assign(id=IDS), "--record out.csv", "out.csv will hold JSON"),
        (X.assign(id=IDS)[~GOOD][:5], "--report r.html --notices n.csv", "--reference"),
        (X.assign(id=["7", *IDS[1:-1], "7"]), "--report r.html --notices n.csv", "repeated"),
        (X.assign(id=["", *IDS[1:]]), "--report r.html", "blank"),
    ],
)
def test_each_warning_is_given_once(run, capsys, rows, extra, message):
    rows.to_csv("loans.csv", index=False)
    assert main(shlex.split(f"{STATED} {extra}")) == 0
    (warning,) = [line for line in capsys.readouterr().err.splitlines() if "Warning" in line]
    assert message in warning


def test_init_writes_a_draft_that_explain_takes(run):
    assert "may hold your work" in run("init loans.csv", 1)
    assert resp.ActionSet.from_toml("actions.toml") == ACTIONS
    run("init loans.csv --out draft.toml")
    assert list(resp.ActionSet.from_toml("draft.toml").features) == list(X)
    assert set(table(run(f"{JOB} --actions draft.toml"))["status"]) == {"approved", "fixed"}


def test_demo_prints_a_command_that_repeats_it_and_keeps_edits(run, tmp_path):
    folder = tmp_path / "my demo"
    command = run("demo --out 'my demo'").splitlines()[-1]
    files = {path: path.read_bytes() for path in folder.iterdir()}
    assert len(files) == 8
    (folder / "results.csv").unlink()
    run(command.removeprefix("resp "))
    assert {path: path.read_bytes() for path in folder.iterdir()} == files

    (folder / "actions.toml").write_text("# mine")
    assert "actions.toml differs" in run("demo --out 'my demo'", 1)
    assert (folder / "actions.toml").read_text() == "# mine"


@pytest.mark.filterwarnings("always")
def test_warnings_are_plain_lines(run, tmp_path, capsys):
    X.assign(rate=["35%", "7.5%"] * 30).to_excel("styled.xlsx", index=False)
    # openpyxl warns of a workbook without styles, as some programs write them.
    with zipfile.ZipFile("styled.xlsx") as old, zipfile.ZipFile("loans.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, "<styleSheet/>" if name == "xl/styles.xml" else old.read(name))
    before = warnings.showwarning, list(warnings.filters)
    assert main(["init", "loans.xlsx", "--out", "-"]) == 0
    draft, messages = capsys.readouterr()
    assert messages.startswith("Warning: The column 'rate' is drafted as levels")
    assert messages.count("\n") == 1 and ".py" not in messages
    assert "# '35%' is a percentage" in draft
    assert (warnings.showwarning, warnings.filters) == before


@pytest.mark.parametrize("setting", ["1", ""])
def test_tqdm_disable_turns_off_the_bar_of_explain(run, monkeypatch, setting):
    monkeypatch.setenv("TQDM_DISABLE", setting)
    monkeypatch.setattr(resp.progress, "tqdm", bar := mock.Mock(wraps=resp.progress.tqdm))
    run(JOB)
    assert {call.kwargs["disable"] for call in bar.call_args_list} == {bool(setting)}


def test_reproduce_passes_its_choices_on(run, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TQDM_DISABLE", "1")
    assert main(shlex.split("reproduce --dataset german --model LR --fold 2 --out paper")) == 0
    assert "task" not in capsys.readouterr().err
    metrics = pd.read_csv(tmp_path / "paper" / "metrics.csv")
    assert metrics[["dataset", "model", "fold"]].drop_duplicates().to_numpy().tolist() == [
        ["german", "LR", 2]
    ]
    assert "germany" in run("reproduce --dataset germany --out paper", 1)


def test_demo_needs_no_extra(tmp_path):
    extras = ["shap", "lime", "xgboost", "matplotlib", "seaborn", "pyarrow", "openpyxl", "skops"]
    code = f"""
import importlib.machinery, runpy
finder = importlib.machinery.PathFinder
find = finder.find_spec
finder.find_spec = lambda name, *rest: None if name in {extras} else find(name, *rest)
runpy.run_module("resp", run_name="__main__")
"""
    subprocess.run([sys.executable, "-c", code, "demo"], cwd=tmp_path, check=True)
    assert len(pd.read_csv(tmp_path / "resp-demo" / "results.csv")) == 1000


@pytest.mark.parametrize(
    ("command", "words"),
    [("--version", resp.__version__), ("explain -h", "pickle file runs code"), ("init -h", "MB")],
)
def test_help(capsys, command, words):
    with pytest.raises(SystemExit, match="0"):
        main(command.split())
    assert words in " ".join(capsys.readouterr().out.split())
