"""The two spreadsheets: ``marks.csv``, which the instructor fills in, and ``grades.csv``."""

import csv
import hashlib
import io
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from assignments.course import Assignment, CourseError
from assignments.merge import Work, written_answers
from assignments.submissions import Student

MARK_COLUMNS = ["student", "question", "out_of", "mark", "comment", "answer", "key"]
LONGEST_ANSWER = 20_000  # spreadsheets hold about 32,000 characters in a cell
Row = dict[str, str]


@dataclass(frozen=True)
class Score:
    """A question's result. ``points`` is None while a written answer awaits its mark."""

    question: str
    out_of: float
    written: bool
    points: float | None
    comment: str = ""


class Marks:
    """The marks for written answers. A mark or comment that was entered is never dropped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.entered = _read_marks(path) if path.exists() else {}
        self.current: dict[str, Row] = {}

    def scores(self, student: str, assignment: Assignment, work: Work | None) -> list[Score]:
        """Every question's score, which is 0 without a notebook. Notes the answers to be marked."""
        answers = written_answers(work) if work else {}
        steps = work.steps if work else []
        tests = {step.id: step for step in steps if step.kind == "test"}
        has_stray_text = any(step.kind.startswith("added") for step in steps)
        scores = []
        for cell in assignment.questions:
            points: float | None = 0
            comment = "No notebook."
            if cell.id in tests:
                points = round(cell.points * tests[cell.id].share, 2)
                comment = "\n".join(" ".join(hint.split()) for hint in tests[cell.id].hints)
            elif answers.get(cell.id) or has_stray_text:
                row = self._row(student, cell.id, cell.points, answers[cell.id])
                points, comment = number(row["mark"]) if row["mark"] else None, row["comment"]
            elif work:
                comment = "Not answered."
            scores.append(Score(cell.id, cell.points, cell.kind == "written", points, comment))
        return scores

    @property
    def rows(self) -> list[Row]:
        """The answers, question by question."""
        return sorted(self.current.values(), key=lambda row: row["question"])

    def write(self) -> None:
        """Write the answers, and then the marks of answers that are gone."""
        gone = [row for key, row in self.entered.items() if key not in self.current]
        _write(self.path, MARK_COLUMNS, self.rows + gone)

    def _row(self, student: str, question: str, out_of: float, answer: str) -> Row:
        # Spreadsheets rewrite names such as 007, so rows are matched by a key that stays text.
        # It covers the answer, so that a new answer never inherits an old mark.
        key = "k" + hashlib.sha256(repr((student, question, answer)).encode()).hexdigest()[:12]
        entered = self.entered.get(key, {})
        if entered.get("mark") and number(entered["mark"]) > out_of:
            raise CourseError(f"In {self.path}, {student} has more than {out_of} for {question}.")
        self.current[key] = {
            "student": student,
            "question": question,
            "out_of": f"{out_of:g}",
            "mark": entered.get("mark", ""),
            "comment": entered.get("comment", ""),
            "answer": answer[:LONGEST_ANSWER] or "(Empty. See the feedback page for other text.)",
            "key": key,
        }
        return self.current[key]


def totals(scores: Iterable[Score]) -> dict[str, float]:
    """Points from tests, from marks, still to be marked, earned so far, and on offer."""
    scores = list(scores)
    return {
        "autograded": sum(score.points or 0 for score in scores if not score.written),
        "written": sum(score.points or 0 for score in scores if score.written),
        "awaiting": sum(score.out_of for score in scores if score.points is None),
        "total": sum(score.points or 0 for score in scores),
        "out_of": sum(score.out_of for score in scores),
    }


def grade_row(student: Student, scores: Mapping[str, list[Score]]) -> Row:
    """A student's line of ``grades.csv``, from their scores by assignment."""
    every = [score for of_assignment in scores.values() for score in of_assignment]
    row = {"student": student.name} | {name: f"{n:g}" for name, n in totals(every).items()}
    row["late"] = "; ".join(student.late)
    row["problems"] = "; ".join(student.problems)
    for name, of_assignment in scores.items():
        row[name] = f"{totals(of_assignment)['total']:g}"
        for score in of_assignment:
            row[score.question] = "awaiting" if score.points is None else f"{score.points:g}"
    return row


def write_grades(path: Path, rows: list[Row]) -> None:
    """Write a row for each student."""
    _write(path, list(rows[0]), rows)


def _read_marks(path: Path) -> dict[str, Row]:
    """The rows with a mark or a comment, however a spreadsheet has saved them."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        text = path.read_bytes().decode("cp1252", errors="replace")
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, restval="")
    if sorted(reader.fieldnames or []) != sorted(MARK_COLUMNS):
        raise CourseError(f"{path} must keep exactly the columns {', '.join(MARK_COLUMNS)}.")
    entered = {}
    for at, line in enumerate(reader, start=2):
        row = {name: _from_sheet(line[name].strip()) for name in MARK_COLUMNS}
        place = f"Row {at} of {path}"
        if None in line:
            raise CourseError(f"{place} has too many cells. Put a comment with commas in quotes.")
        if not row["mark"] and not row["comment"]:
            continue
        if not row["key"] or row["key"] in entered:
            raise CourseError(f"{place} has no key of its own. Mark only the rows that were there.")
        if row["mark"] and not 0 <= number(row["mark"]) <= number(row["out_of"]):
            raise CourseError(
                f"{place} has the mark {row['mark']!r}. Give a number from 0 to {row['out_of']}."
            )
        entered[row["key"]] = row
    return entered


def number(text: str) -> float:
    """A number with a decimal point or comma, or else NaN."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def _from_sheet(text: str) -> str:
    return text[1:] if text.startswith("'") and _is_formula(text[1:]) else text


def _write(path: Path, columns: list[str], rows: list[Row]) -> None:
    draft = path.with_suffix(".part")  # so that an interruption cannot lose the marks
    with draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_ALL)
        writer.writeheader()
        for row in rows:
            writer.writerow({k: f"'{v}" if _is_formula(v) else v for k, v in row.items()})
    draft.replace(path)
