"""Put a student's answers and added cells into a clean copy of the assignment."""

import ast
import re
from collections import defaultdict
from dataclasses import dataclass, field

from IPython.core.inputtransformer2 import TransformerManager

from assignments.cells import StudentCell, identify
from assignments.course import SEED_LINE, Assignment, Cell


@dataclass
class Step:
    """A cell to show and, if it is code, to run.

    ``kind`` is that of the assignment's cell, or ``added code`` or ``added text``. A test earns
    ``share`` of its points. ``hints`` tell the student why, and ``failure`` the instructor.
    """

    id: str
    kind: str
    source: str
    output: str = ""
    share: float = 0
    hints: list[str] = field(default_factory=list)
    failure: str = ""
    problems: list[str] = field(default_factory=list)


@dataclass
class Work:
    """One student's assignment, and what the instructor should know about it."""

    steps: list[Step]
    problems: list[str] = field(default_factory=list)


def merge(assignment: Assignment, submitted: list[StudentCell]) -> Work:
    """The assignment's own cells, in its order. An added cell stays after the one it followed."""
    copies: dict[str, list[StudentCell]] = defaultdict(list)
    added: dict[str, list[Step]] = defaultdict(list)
    previous = assignment.cells[0]
    stubs = {"", *(ours.released for ours in assignment.cells if ours.kind == "written")}
    pairs = zip(submitted, identify(submitted, assignment), strict=True)
    for number, (cell, ours) in enumerate(pairs, start=1):
        # A copy of a given cell, rewritten, is the student's own scratch work.
        is_scratch = bool(ours and ours.kind == "given" and copies[ours.id])
        if ours and not is_scratch:
            copies[ours.id].append(cell)
            previous = ours
        is_note = ours and ours.kind == "text" and cell.source != ours.released
        if cell.source not in stubs and (not ours or is_scratch or is_note):
            kind = "added code" if cell.is_code else "added text"
            added[previous.id].append(Step(f"cell {number}", kind, cell.source))
        elif ours:
            # Some editors ignore the lock, and the top of a notebook is where constants go.
            if code := _additions(cell.source, ours):
                added[ours.id].append(Step(f"cell {number}", "added code", code))
            if prose := _added_prose(cell.source, ours):
                added[ours.id].append(Step(f"cell {number}", "added text", prose))

    work = Work([])
    faults: dict[str, list[str]] = defaultdict(list)
    for ours in assignment.cells:
        theirs = copies[ours.id]
        if ours.kind in ("answer", "written"):
            texts = [cell.source for cell in theirs if cell.source not in ("", ours.released)]
            texts = list(dict.fromkeys(texts))
            if ours.kind == "written":
                texts = ["\n\n".join(texts)]
            elif not theirs:
                texts = [""]  # the answer may be in an added cell, which the stub would undo
            work.steps += [Step(ours.id, ours.kind, text) for text in texts or [ours.released]]
        else:
            work.steps.append(Step(ours.id, ours.kind, ours.released))
        work.steps += added[ours.id]
        if fault := _fault(ours, theirs):
            faults[fault].append(ours.id)
    work.problems = [f"{fault}: {', '.join(ids)}" for fault, ids in faults.items()]
    return work


def written_answers(work: Work) -> dict[str, str]:
    """The text for each written question, with any cell that the student added next to its own."""
    answers = {}
    text: list[str] = []
    question = None
    for step in [*work.steps, Step("", "text", "")]:
        if step.kind == "written" and question is None:
            question = step.id
        elif not step.kind.startswith("added"):
            if question:
                answers[question] = "\n\n".join(filter(None, text))
            text, question = [], step.id if step.kind == "written" else None
        if step.kind in ("written", "added text"):
            text.append(step.source)
        elif step.kind == "added code":  # which is what an editor inserts
            text.append(_as_prose(step.source))
    return answers


def _as_prose(code: str) -> str:
    """Without the signs of comments, which Markdown would show as headings."""
    return re.sub(r"(?m)^\s*#+ ?", "", code)


def _added_prose(edited: str, given: Cell) -> str:
    """What was typed into a given cell or a check, and is no code."""
    if given.kind not in ("setup", "guard", "given", "test") or edited == given.source:
        return ""
    lines = [line for line in edited.splitlines() if line not in given.released.splitlines()]
    if _statements(edited):
        lines = [line for line in lines if line.lstrip().startswith("#")]
    return _as_prose("\n".join(lines)).strip()


def _additions(edited: str, given: Cell) -> str:
    """The statements added to a given cell, without any that change what it defines."""
    if given.kind not in ("setup", "guard", "given") or edited in (given.released, given.source):
        return ""
    ours = _statements(given.released)
    texts = {ast.unparse(statement) for statement in ours}
    defined = {name for statement in ours for name in _defines(statement)}
    kept = [ast.unparse(new) for new in _statements(edited) if not _defines(new) & defined]
    return "\n".join(text for text in kept if text not in texts)


def _statements(source: str) -> list[ast.stmt]:
    try:
        statements = ast.parse(TransformerManager().transform_cell(source)).body
        ast.unparse(ast.Module(statements, []))  # it nests less deeply than the parser does
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return statements


def _defines(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    names = [node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)]
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _fault(ours: Cell, theirs: list[StudentCell]) -> str | None:
    if ours.kind == "text":
        return None
    if not theirs:
        return "cells not found" if ours.kind in ("answer", "written") else "deleted, and restored"
    if len(theirs) > 1:
        return "duplicated"
    if ours.kind in ("answer", "written") or theirs[0].source in (ours.released, ours.source):
        return None
    seeds = SEED_LINE.findall(theirs[0].source), SEED_LINE.findall(ours.released)
    if all(seeds) and seeds[0] != seeds[1]:
        return f"written with seed {seeds[0][0]}, but graded with seed {seeds[1][0]}"
    return "edited, and restored" if ours.kind == "test" else "edited; only additions were kept"
