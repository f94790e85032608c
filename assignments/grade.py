"""Grade a class's download into the two sheets, the pages and the gradebook."""

from collections.abc import Sequence
from pathlib import Path

from assignments.autograde import NOT_ANSWERED, autograde
from assignments.course import Assignment, CourseError, Settings
from assignments.feedback import write_feedback, write_marking
from assignments.gradebook import Gradebook
from assignments.merge import Work, merge
from assignments.sheets import Marks, Score, grade_row, totals, write_grades
from assignments.submissions import Student, find_students

FILLED_GRADEBOOK = "gradebook-for-import.csv"


def grade(
    folder: Path,
    out: Path,
    assignments: list[Assignment],
    settings: Settings,
    *,
    only: list[str] | None = None,
    reveal: bool = False,
    rerun: bool = False,
    gradebook: Path | None = None,
    columns: Sequence[tuple[str, str]] = (),
) -> None:
    """Grade the assignments named in ``only``, or else each that someone handed in.

    ``columns`` pairs an assignment's name with the title of its column in ``gradebook``.
    """
    if out.resolve().is_relative_to(folder.resolve()):
        raise CourseError(f"The results would go inside {folder}. Choose another place with --out.")
    if gradebook and gradebook.resolve().parent == out.resolve():
        raise CourseError(f"The results could overwrite {gradebook}. Move it out of {out}.")
    students = find_students(folder, assignments)
    names = [assignment.name for assignment in assignments]
    if unknown := [name for name in [*(only or []), *dict(columns)] if name not in names]:
        raise CourseError(f"There is no assignment {unknown[0]!r}. Choose from {names}.")
    wanted = only or {name for student in students for name in student.attempted}
    due = [assignment for assignment in assignments if assignment.name in wanted]
    for student in students:
        for name in sorted(student.attempted.difference(wanted)):
            student.problems.append(f"handed in {name}, which was not graded")
    if not due:
        found = [problem for student in students for problem in student.problems]
        raise CourseError("\n  ".join([f"No file in {folder} is one of the assignments:", *found]))
    # A slip in either sheet should be reported before the long part.
    Marks(out / "marks.csv")
    book = Gradebook(gradebook, due, dict(columns)) if gradebook else None
    if not out.exists():
        out.mkdir(parents=True)
        (out / ".gitignore").write_text("*\n", encoding="utf-8")  # students' records stay private

    works = {}
    for number, student in enumerate(students, start=1):
        print(f"Running {number} of {len(students)}: {student.name}", flush=True)
        for assignment in due:
            if (cells := student.notebooks.get(assignment.name)) is not None:
                works[student.name, assignment.name] = autograde(
                    assignment, merge(assignment, cells), settings, out / ".runs", rerun=rerun
                )
    print()
    _report(students, due, works, out, reveal, book)


def _report(
    students: list[Student],
    due: list[Assignment],
    works: dict[tuple[str, str], Work],
    out: Path,
    reveal: bool,
    book: Gradebook | None,
) -> None:
    marks = Marks(out / "marks.csv")  # read again: marking may have gone on meanwhile
    scores = {s.name: _give_feedback(s, due, works, marks, out, reveal) for s in students}
    gradebook_notes = book.fill(students, scores) if book else []
    for student in students:
        sums = totals(score for own in scores[student.name].values() for score in own)
        awaiting = f", {sums['awaiting']:g} awaiting manual marks" if sums["awaiting"] else ""
        late = f" (late: {'; '.join(student.late)})" if student.late else ""
        print(f"{student.name}: {sums['total']:g} of {sums['out_of']:g}{awaiting}{late}")
        for problem in student.problems:
            print(f"    {problem}")
    marks.write()
    write_marking(out / "marking.html", due, marks.rows, works)
    write_grades(out / "grades.csv", [grade_row(s, scores[s.name]) for s in students])

    print(f"\nGrades:    {out / 'grades.csv'}\nFeedback:  {out / 'feedback'}")
    if book:
        book.write(out / FILLED_GRADEBOOK)
        print(f"Gradebook: {out / FILLED_GRADEBOOK}", *gradebook_notes, sep="\n    ")
    if unmarked := sum(not row["mark"] for row in marks.rows):
        print(f"To mark:   {unmarked} written answers, which {out / 'marking.html'} shows.")
        print(f"    Fill in {marks.path}, and grade again.")
    if unused := len(marks.entered.keys() - marks.current.keys()):
        print(f"Unused:    the last {unused} rows of {marks.path}, whose answers changed or left.")


def _give_feedback(
    student: Student,
    due: list[Assignment],
    works: dict[tuple[str, str], Work],
    marks: Marks,
    out: Path,
    reveal: bool,
) -> dict[str, list[Score]]:
    """Write a student's pages, add to their problems, and return their scores by assignment."""
    scores, of_files = {}, list(student.problems)
    for assignment in due:
        work = works.get((student.name, assignment.name))
        is_unreadable = assignment.name in student.attempted
        absence = "no readable notebook" if is_unreadable else "not handed in"
        problems = work.problems if work else [f"{absence}, so 0 points"]
        student.problems += [f"{assignment.name}: {problem}" for problem in problems]
        own = scores[assignment.name] = marks.scores(student.name, assignment, work)
        if blank := [one.question for one in own if one.written and one.comment == NOT_ANSWERED]:
            student.problems.append(f"{assignment.name}: no written answer to {', '.join(blank)}")
        write_feedback(out, student.name, assignment, work, own, of_files + problems, reveal=reveal)
    return scores
