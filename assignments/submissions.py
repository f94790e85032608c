"""Find each student's notebooks, and tell which assignment each answers. Files are only read."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from assignments.cells import StudentCell, identify
from assignments.course import Assignment, Cell, CourseError
from assignments.download import (
    Entry,
    Owner,
    is_late,
    list_download,
    list_student_zip,
    platform_owner,
    printable,
)

TELLING = ("text", "answer", "test")
LEAST_SHARED = 1 / 3


@dataclass
class Student:
    """A student's cells by assignment, and what was wrong with their files."""

    owner: Owner
    notebooks: dict[str, list[StudentCell]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    attempted: set[str] = field(default_factory=set)  # also by a file that cannot be read
    late: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.owner)


def find_students(source: Path, assignments: list[Assignment]) -> list[Student]:
    """One student for each that Canvas or Moodle names, each subfolder, and each loose name."""
    if not source.exists():
        raise CourseError(f"There is no folder or zip file {source}.")
    try:
        entries = list_download(source)
    except ValueError as error:
        raise CourseError(f"Cannot read {source}: {error}.") from error
    files: dict[Owner, list[Entry]] = defaultdict(list)
    for entry in entries:
        files[_owner(entry, assignments)] += [entry] if entry.read else []
    if not any(files.values()):
        raise CourseError(f"{source} holds no files. Put each student's notebooks in a subfolder.")
    return [_student(owner, files[owner], assignments) for owner in sorted(files)]


def _owner(entry: Entry, assignments: list[Assignment]) -> Owner:
    """Outside a download, ``ada`` for ``ada/``, ``ada.ipynb`` and ``ada_3-scores.ipynb``."""
    top, *below = entry.path.parts
    if owner := platform_owner(top):
        return owner
    if below or not entry.read:
        return Owner(top)
    stem = re.sub(r"\.(ipynb.*|zip)$", "", top, flags=re.IGNORECASE)
    names = "|".join(re.escape(assignment.name) for assignment in assignments)
    return Owner(re.sub(f"[ _.-]*({names})[ _.-]*", " ", stem).strip(" .") or stem)


def _student(owner: Owner, files: list[Entry], assignments: list[Assignment]) -> Student:
    student = Student(owner)
    versions: dict[str, list[tuple[int, Entry, list[StudentCell]]]] = defaultdict(list)
    for file in _with_zips_opened(files, student):
        named = {a.name for a in assignments if a.name in file.path.name}
        try:
            cells = _read_cells(file)
        except (OSError, ValueError, RecursionError) as error:
            if ".ipynb" in file.path.name.lower():
                student.problems.append(_unreadable(file, error))
                student.attempted |= named
            else:
                student.problems.append(f"{file.path} is not a notebook, and was ignored")
            continue
        assignment = _recognise(cells, named, assignments)
        if assignment is None:
            student.problems.append(f"{file.path} is not recognised: it is none of the assignments")
            continue
        if assignment.name not in named and len(file.path.parts) > 1:
            student.problems.append(
                f"{file.path} was renamed, and is recognised as {assignment.name}"
            )
        versions[assignment.name].append((_count_answers(cells, assignment), file, cells))
    for name, found in sorted(versions.items()):
        _, file, cells = max(found, key=lambda one: (one[0], one[1].modified, one[1].path))
        student.notebooks[name] = cells
        student.attempted.add(name)
        if is_late(file):
            student.late.append(name)
        if len(found) > 1:
            student.problems.append(
                f"{len(found)} notebooks answer {name}; graded {file.path}, "
                "the newest of those with the most answers"
            )
    return student


def _with_zips_opened(files: list[Entry], student: Student) -> Iterator[Entry]:
    """A student's files, with those in their zips. A zip within such a zip stays closed."""
    for file in files:
        if not file.read or file.path.suffix.lower() != ".zip":
            yield file
            continue
        try:
            inside = [entry for entry in list_student_zip(file.read()) if entry.read]
        except (OSError, ValueError) as error:
            student.problems.append(_unreadable(file, error))
            continue
        owners = {platform_owner(entry.path.parts[0]) for entry in inside} - {None}
        if len(owners) > 1 and not student.owner.platform:
            raise CourseError(f"{file.path} holds a whole class. Grade that zip by itself.")
        yield from (replace(entry, path=file.path / entry.path) for entry in inside)


def _unreadable(file: Entry, error: Exception) -> str:
    return f"{file.path} cannot be read ({error.strerror if isinstance(error, OSError) else error})"


def _read_cells(file: Entry) -> list[StudentCell]:
    """Read leniently: nbformat would refuse a whole notebook for one bad key."""
    data = file.read() if file.read else b""
    try:
        cells = _get(json.loads(data), "cells")
    except ValueError as error:
        raise ValueError(f"it is not valid JSON: {error}") from error
    if not isinstance(cells, list):
        raise ValueError("it has no list of cells")
    read = []
    for cell in cells:
        source = _get(cell, "source") or ""
        text = "".join(map(str, source)) if isinstance(source, list) else str(source)
        name = _get(cell, "metadata", "nbgrader", "grade_id") or _get(cell, "id")
        text = printable(text).replace("\r\n", "\n").rstrip()
        read.append(StudentCell(str(name), _get(cell, "cell_type") == "code", text))
    return read


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _recognise(
    cells: list[StudentCell], named: set[str], assignments: list[Assignment]
) -> Assignment | None:
    """The assignment that shares the most cells with the notebook, if it shares enough.

    A chapter may have a heading or a function in common with one. So the shared cells must be a
    good part of the assignment or of the notebook, unless the file's name and two answers agree.
    """

    def shared(assignment: Assignment) -> list[Cell]:
        # The other kinds of cell can read the same in every assignment.
        return [cell for cell in set(identify(cells, assignment)) if cell and cell.kind in TELLING]

    best = max(assignments, key=lambda each: (len(shared(each)), each.name in named))
    found = shared(best)
    smaller = min(len(cells), sum(cell.kind in TELLING for cell in best.cells))
    is_named_answer = best.name in named and sum(cell.kind == "answer" for cell in found) > 1
    return best if is_named_answer or len(found) > LEAST_SHARED * smaller else None


def _count_answers(cells: list[StudentCell], assignment: Assignment) -> int:
    pairs = zip(cells, identify(cells, assignment), strict=True)
    answered = {ours for cell, ours in pairs if ours and cell.source not in ("", ours.released)}
    return sum(cell.kind in ("answer", "written") for cell in answered)
