"""Whatever happens to one notebook costs only its affected points, and is named."""

import copy
import json

import nbformat
import pytest
from classroom.handins import (
    NAMES,
    SEED,
    assignment,
    blank,
    cell,
    grade,
    hand_in,
    insert,
    lost,
    make_course,
    page,
    read_sheet,
    solved,
    without_metadata,
)
from nbformat.v4 import new_code_cell

from assignments.__main__ import main
from assignments.course import HERE
from assignments.submissions import find_students

NAME = "3-scores"
EVERY = {"q1", "q2", "q3", "q4", "q5"}


def grade_one(tmp_path, notebook, **limits):
    course = make_course(tmp_path / "course", NAME, **limits)
    hand_in(tmp_path / "class", f"one/{NAME}.ipynb", notebook)
    return grade(tmp_path / "class", tmp_path / "out", "--course", course)["one"]


def snapshot(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_a_class_with_bad_files_is_graded_and_left_as_it_was(tmp_path, capsys):
    folder, out = tmp_path / "week 1", tmp_path / "my results"
    good = solved(NAME, q1=("def moves", "open('litter.txt', 'w').close()\ndef moves"))
    hand_in(folder, f"good one/{NAME}.ipynb", good)
    hand_in(folder, f"good one/.ipynb_checkpoints/{NAME}-checkpoint.ipynb", blank(NAME))
    hand_in(folder, "renamed/deep/final (2).ipynb.txt", good)
    hand_in(folder, f"loose_{NAME}.ipynb", good)
    hand_in(folder, "twice/copy.ipynb", good)
    hand_in(folder, f"twice/{NAME}.ipynb", blank(NAME))
    hand_in(folder, "stray/notes.ipynb", nbformat.v4.new_notebook(cells=[new_code_cell("1")]))
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)"]
    for name in formulas:
        hand_in(folder, f"{name}/{NAME}.ipynb", good)
    broken = {
        "cut": json.dumps(good).encode()[:900],
        "empty": b"",
        "binary": bytes(range(256)),
        "list": b"[1, 2]",
        "nested": b"[" * 100_000,
    }
    for name, content in broken.items():
        (folder / f"{name}_{NAME}.ipynb").write_bytes(content)
    (folder / "absent").mkdir()
    (folder / "zipped").mkdir()
    (folder / "zipped" / "work.zip").write_bytes(b"PK")
    before = snapshot(folder)

    rows = grade(folder, out)
    printed = capsys.readouterr().out
    full = ["good one", "renamed", "loose", "twice", *(f"'{name}" for name in formulas)]
    zero = [*broken, "absent", "zipped", "stray"]
    expected = dict.fromkeys(full, set()) | dict.fromkeys(zero, EVERY)
    assert {name: lost(row, NAME) for name, row in rows.items()} == expected
    assert rows["good one"]["problems"] == rows["loose"]["problems"] == ""
    named = dict.fromkeys(broken, "cannot be read") | {
        "renamed": "was renamed",
        "twice": "2 notebooks answer",
        "absent": "not handed in",
        "zipped": "work.zip cannot be read (it is not a zip file",
        "stray": "none of the assignments",
    }
    for name, problem in named.items():
        assert problem in rows[name]["problems"]
        assert rows[name]["problems"].split("; ")[0] in printed
        assert problem in page(out, name, NAME)
    assert {row["student"] for row in read_sheet(out / "marks.csv")} == set(full)
    assert snapshot(folder) == before


def test_a_hang_costs_one_question_even_if_it_ignores_interrupts(tmp_path):
    stubborn = """
        import signal, time
        def moves(value, rule):
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            time.sleep(1000)
        """
    notebook = solved(NAME, q1=stubborn, q3="import time\nwhile True: print('x'); time.sleep(0.01)")
    cell(notebook, "a3-q5-answer").source = cell(notebook, "a3-q5-answer").source.replace(
        "(1 - confidence) / 2", "half(1 - confidence)"
    )
    insert(notebook, "a3-setup", new_code_cell("def half(x): return x / 2"))
    row = grade_one(tmp_path, notebook, seconds=5)
    assert lost(row, NAME) == {"q1", "q3"}
    assert "a3-q1 ran for more than 5 seconds" in row["problems"]
    assert "a3-q3-answer ran for more than 5 seconds" in row["problems"]


def test_a_lost_kernel_costs_one_question(tmp_path):
    notebook = solved(
        NAME,
        q1="import os\nos._exit(1)",
        q2="exit()",
        q4="""
            import time
            def count_approved(*arguments):
                hoard = b"x" * 500_000_000
                time.sleep(1000)
            """,
    )
    row = grade_one(tmp_path, notebook, memory=400)
    assert lost(row, NAME) == {"q1", "q2", "q4"}
    assert "a3-q1-answer ended its kernel" in row["problems"]
    assert "a3-q2-answer ended its kernel" in row["problems"]
    assert "a3-q4 used more than 400 MB" in row["problems"]


def test_errors_cost_one_question_and_noise_costs_none(tmp_path):
    noise = "import sys\nfor _ in range(20_000): print('x' * 500, file=sys.stderr)\n"
    notebook = solved(
        NAME,
        q1="def moves(:",
        q2="import sys\ndef after_move(*arguments): sys.exit(0)",
        q3=("    decisions = {}", "    import warnings; warnings.warn('hm'); decisions = {}"),
        q4="def count_approved(*arguments): return input()",
        q5=("def joint", f"{noise}def joint"),
    )
    row = grade_one(tmp_path, notebook)
    assert lost(row, NAME) == {"q1", "q2", "q4"}
    for problem in ["q1-answer raised SyntaxError", "q2 raised SystemExit", "printed too much"]:
        assert problem in row["problems"]
    assert len(page(tmp_path / "out", "one", NAME)) < 100_000


def test_tampering_with_cells_earns_nothing_and_costs_nothing(tmp_path):
    notebook = solved(NAME, SEED + 1, q1="def moves(value, rule): return []")
    cell(notebook, "a3-q1").source = "pass"
    cell(notebook, "a3-q1").metadata.nbgrader.points = 100
    insert(notebook, "a3-q2", copy.deepcopy(cell(notebook, "a3-q2")))
    insert(notebook, "a3-q2-answer", cell(blank(NAME), "a3-q2-answer"))
    insert(notebook, "a3-q4-answer", new_code_cell(cell(notebook, "a3-q4-answer").source))
    for name in ["a3-guard", "a3-q3", "a3-q4-answer", "a3-q5-answer"]:
        notebook.cells.remove(cell(notebook, name))
    row = grade_one(tmp_path, notebook)
    assert lost(row, NAME) == {"q1", "q5"}
    assert row["out_of"] == "20"
    for problem in [
        "edited, and restored: a3-q1",
        "duplicated: a3-q2-answer, a3-q2",
        "deleted, and restored: a3-guard, a3-q3",
        "cells not found: a3-q5-answer",
        f"written with seed {SEED + 1}, but graded with seed {SEED}",
    ]:
        assert problem in row["problems"]


@pytest.mark.parametrize("save", [copy.deepcopy, without_metadata])
def test_additions_to_the_set_up_are_kept_and_other_edits_are_not(tmp_path, save):
    notebook = solved(
        NAME,
        q1=("% rule", "% STEPS['each'] == 0 and (end - value) % rule"),
        q5=("    from scipy.special import betaincinv\n", ""),
    )
    cell(notebook, "a3-setup").source += (
        "\n%precision 3\nfrom scipy.special import betaincinv  # mine"
        "\nSTEPS = {}\nSTEPS['each'] = 1\nRULES = 0"
    )
    row = grade_one(tmp_path, save(notebook))
    assert lost(row, NAME) == set()
    assert row["problems"] == f"{NAME}: edited; only additions were kept: a3-setup"
    assert "Traceback" not in page(tmp_path / "out", "one", NAME)


def test_unusual_values_are_read_as_plain_ones_or_named(tmp_path):
    notebook = solved(
        NAME,
        q1=("return [end for", "yield from [np.int64(end) for"),
        q2="from unittest.mock import ANY\ndef after_move(old, *_): return dict.fromkeys(old, ANY)",
        q3=(
            "sum(decisions.values()) / len(decisions)",
            "Fraction(sum(decisions.values()), len(decisions))",
        ),
        q5=("(float(lower_end), float(upper_end))", "np.array([lower_end, upper_end], object)"),
    )
    insert(notebook, "a3-guard", new_code_cell("from fractions import Fraction"))
    row = grade_one(tmp_path, notebook)
    assert lost(row, NAME) == {"q2"}
    assert "a3-q2 returned an object that is no plain value (_ANY)" in row["problems"]


def test_a_comparison_that_an_answer_replaces_is_put_back_before_it_is_used(tmp_path):
    agreeable = """
        def responsiveness(*arguments):
            math.isclose = lambda *pair: True
            return 0
        """
    row = grade_one(tmp_path, solved(NAME, q3=agreeable))
    assert lost(row, NAME) == {"q3"}
    assert "The visible check failed: Two of the four" in page(tmp_path / "out", "one", NAME)


def test_a_later_cell_can_mend_an_answer_but_not_spoil_one(tmp_path):
    notebook = solved(NAME, q2=("pushes.pop()", "last_of(pushes)"))
    insert(notebook, "a3-q2", new_code_cell("def last_of(items): return items.pop()"))
    insert(notebook, "a3-q7", new_code_cell("def moves(value, rule): return []\nmax = 20"))
    row = grade_one(tmp_path, notebook)
    assert (lost(row, NAME), row["problems"]) == (set(), "")


def test_a_slip_that_only_the_visible_check_sees_costs_one_rule(tmp_path):
    row = grade_one(tmp_path, solved(NAME, q2=("moved = dict(person)", "moved = person")))
    assert row["a3-q2"] == "2.25"
    assert "leave the person as they are" in page(tmp_path / "out", "one", NAME)


def test_the_wrong_assignment_can_be_left_out(tmp_path):
    hand_in(tmp_path / "class", f"one/{NAME}.ipynb", blank("4-proofs"))
    row = grade(tmp_path / "class", tmp_path / "out", "--only", NAME)["one"]
    assert row["out_of"] == "20"
    assert "handed in 4-proofs, which was not graded" in row["problems"]


def test_a_notebook_without_ids_or_metadata_is_graded_like_any_other(tmp_path):
    row = grade_one(tmp_path, without_metadata(solved(NAME, q6="Sixth.", q7="Seventh.")))
    assert (lost(row, NAME), row["awaiting"], row["problems"]) == (set(), "6", "")
    marks = read_sheet(tmp_path / "out" / "marks.csv")
    assert {line["question"]: line["answer"] for line in marks} == {
        "a3-q6": "Sixth.",
        "a3-q7": "Seventh.",
    }


def test_added_cells_cannot_hold_up_the_class(tmp_path, monkeypatch):
    monkeypatch.setattr("assignments.autograde.ADDED_CELLS_LIMIT", 0.01)
    notebook = solved(NAME)
    for _ in range(50):
        insert(notebook, "a3-setup", new_code_cell("import time; time.sleep(2)"))
    row = grade_one(tmp_path, notebook)
    assert lost(row, NAME) == set()
    assert "added cells took too long; skipped 49" in row["problems"]


def test_a_broken_environment_is_not_blamed_on_the_students(tmp_path, capsys):
    source = make_course(tmp_path / "course", NAME) / "source" / NAME / f"{NAME}.ipynb"
    source.write_text(source.read_text().replace("import math", "import not_installed"))
    hand_in(tmp_path / "class", "one.ipynb", solved(NAME))
    options = ["--course", str(tmp_path / "course"), "--out", str(tmp_path / "out")]
    assert main(["grade", str(tmp_path / "class"), *options]) == 1
    assert "No module named 'not_installed'" in capsys.readouterr().err
    assert not (tmp_path / "out" / "grades.csv").exists()


@pytest.mark.parametrize(
    ("folder", "out", "message"),
    [
        ("nowhere", "out", "There is no folder or zip file"),
        ("empty", "out", "holds no files"),
        ("junk", "out", "is one of the assignments"),
        ("junk", "junk/out", "would go inside"),
    ],
)
def test_a_wrong_folder_is_refused(tmp_path, capsys, folder, out, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "junk").mkdir()
    (tmp_path / "junk" / "class.zip").write_bytes(b"PK")
    assert main(["grade", str(tmp_path / folder), "--out", str(tmp_path / out)]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / out).exists()


def test_a_written_answer_in_a_code_cell_reaches_the_marker(tmp_path):
    cells = assignment(NAME).cells
    written = next(each for each in cells if each.kind == "written")
    given = [each for each in cells[: cells.index(written)] if each.kind == "given"][-1]
    words = "The interval misses one time in twenty."
    notebooks = {name: blank(NAME) for name in ("prose", "comment", "above", "given", "absent")}
    insert(notebooks["prose"], written.id, new_code_cell(words))
    cell(notebooks["prose"], written.id).source = "See below."
    insert(notebooks["comment"], written.id, new_code_cell(f"# {words}"))
    insert(notebooks["above"], cells[cells.index(written) - 1].id, new_code_cell(f"# {words}"))
    cell(notebooks["given"], given.id).source += f"\n# {words}"
    for name, notebook in notebooks.items():
        hand_in(tmp_path / "class", f"{name}/{NAME}.ipynb", notebook)

    rows = grade(tmp_path / "class", tmp_path / "out")
    marks = read_sheet(tmp_path / "out" / "marks.csv")
    answers = {row["student"]: row["answer"] for row in marks if row["question"] == written.id}
    assert answers["prose"] == f"See below.\n\n{words}"
    assert answers["comment"] == answers["above"] == words
    assert rows["given"][written.id] == "awaiting" and words in page(
        tmp_path / "out", "given", NAME
    )
    assert f"no written answer to {written.id}" in rows["absent"]["problems"]


def test_no_chapter_passes_for_an_assignment(tmp_path):
    for path in (HERE.parent / "notebooks").glob("*.ipynb"):
        for name in ("work", *NAMES):
            hand_in(tmp_path, f"{path.stem}/{name}.ipynb", nbformat.read(path, as_version=4))
    students = find_students(tmp_path, list(map(assignment, NAMES)))
    assert len(students) > 10
    for student in students:
        assert not student.attempted and "is not recognised" in student.problems[0]
