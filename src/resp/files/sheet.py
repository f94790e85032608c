"""Find the table among a file's lines: below any titles, above any notes, and not ragged."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from resp.errors import DataError, warn
from resp.files import limits
from resp.files.numbers import looks_numeric
from resp.files.words import fold, fold_name, tidy

log = logging.getLogger("resp")

Line = tuple[int, Sequence[Any]]  # the number that an editor shows, and the cells

_TOTAL = re.compile(r"\s*(grand )?(totals?|totale|sum|summe|gesamt)( \(.*\))?:?\s*", re.IGNORECASE)
_SUBTOTAL = re.compile(r"\s*(sub[- ]?|.+ )totals?:?\s*", re.IGNORECASE)  # or "North Total"


@dataclass(frozen=True)
class Sheet:
    """A header and its columns. A cell is text, or a value whose type the file records."""

    source: str
    header: list[str]
    columns: list[Sequence[Any]]
    line_numbers: Sequence[int] | None = None
    delimiter: str | None = None

    def place(self, row: int, column: str | None = None) -> str:
        """Where a cell is, for a message."""
        line = f" (line {self.line_numbers[row]})" if self.line_numbers else ""
        return f"{self.source}, row {row + 1}{line}" + (f", column {column!r}" if column else "")


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not tidy(cell))


def count_names(cells: Sequence[Any], names: Collection[str]) -> int:
    """How many of the expected column names a line holds."""
    return len({fold_name(cell) for cell in cells} & {fold_name(name) for name in names})


def find_header(lines: Sequence[Line], names: Collection[str]) -> int:
    """The position of the line that names the most expected columns, or else looks like names."""
    top = [cells for _, cells in lines[: limits.MAX_LINES_ABOVE_HEADER + 1]]
    matches = [count_names(cells, names) for cells in top]
    if max(matches):
        return matches.index(max(matches))
    # Titles and group headings leave cells empty. A header leaves at most the first empty,
    # above the index that pandas writes.
    filled = [{at for at, cell in enumerate(cells) if not is_blank(cell)} for cells in top]
    widest = max(filled, key=len)
    needed = widest - {0} if len(widest) > 2 else widest
    return next(at for at, columns in enumerate(filled) if columns >= needed)


def to_sheet(
    source: str,
    lines: Sequence[Line],
    names: Collection[str],
    words: Collection[str],
    delimiter: str | None = None,
) -> Sheet:
    """Cut the table out of a file's non-blank lines. ``words`` are texts expected in it."""
    if not lines:
        raise DataError(f"{source} is empty.")
    start = find_header(lines, names)
    number, cells = lines[start]
    header = ["" if cell is None else tidy(str(cell)) for cell in cells]
    if not count_names(header, names) and 2 * sum(map(looks_numeric, header)) >= len(header):
        raise DataError(f"{source}, line {number} holds values. Add a line of column names.")
    if start:
        log.info(f"{source}: took line {number} as the header and skipped the lines above it.")
    levels = {fold(word) for word in words if word not in names}
    body = lines[start + 1 :]
    if notes := _count_notes([cells for _, cells in body], len(header), levels):
        number, cells = body[-notes]
        warn(
            f"{source}: took line {number} ({_filled(cells)[0]!r}) for a note below the table, "
            "and skipped the lines from there on."
        )
        body = body[:-notes]
    rows = [cells for _, cells in body]
    columns: list[Sequence[Any]] = [
        [cells[at] if at < len(cells) else None for cells in rows] for at in range(len(header))
    ]
    sheet = Sheet(source, header, columns, [number for number, _ in body], delimiter)
    if rows and delimiter:
        _check_widths(sheet, rows)
    _check_totals(sheet, rows, levels)
    return sheet


def _filled(cells: Sequence[Any]) -> list[Any]:
    return [cell for cell in cells if not is_blank(cell)]


def _is_words(cell: object) -> bool:
    return isinstance(cell, str) and not looks_numeric(tidy(cell))


def _count_notes(rows: Sequence[Sequence[Any]], width: int, levels: set[str]) -> int:
    """How many of the last lines are notes, such as "Source: our records" or "Rows:", 3."""
    sample = [row for row in rows[:1000] if len(_filled(row)) > 1]

    def is_note(cells: Sequence[Any]) -> bool:
        first, *rest = _filled(cells)
        if 1 + len(rest) >= width or not _is_words(first) or fold(first) in levels:
            return False
        if rest:
            return len(rest) == 1 and tidy(first).endswith(":")
        # An applicant's name, alone on its line, has no more words than the names above it.
        at = cells.index(first)
        lengths = [len(str(row[at]).split()) for row in sample if at < len(row)]
        return len(first.split()) > max([1, *lengths])

    foot = rows[1:][-limits.MAX_LINES_ABOVE_HEADER :] if sample else []
    return len(list(takewhile(is_note, reversed(foot))))


def _check_widths(sheet: Sheet, rows: Sequence[Sequence[str]]) -> None:
    """One separator too many or too few would shift values into the wrong columns."""
    width = len(sheet.header)
    named = max(at for at, name in enumerate(sheet.header, start=1) if name)
    widths = Counter(map(len, rows))
    # A separator may end every row, or the header alone.
    usual = width if width in widths else max(widths.most_common(1)[0][0], named)
    for row, cells in enumerate(rows):
        if len(cells) != usual or any(map(tidy, cells[named:])):
            raise DataError(
                f"{sheet.place(row)} has {len(cells)} cells, but the header names {named} columns, "
                f"up to {sheet.header[named - 1]!r}. Put quotes around a value that holds "
                f"{sheet.delimiter!r}, name every column, and delete notes below the table."
            )


def _check_totals(sheet: Sheet, rows: Sequence[Sequence[Any]], levels: set[str]) -> None:
    """A word such as "total" marks a row of totals, unless it is a level or someone's name."""
    for name, column in zip(sheet.header, sheet.columns, strict=True):
        counts = Counter(cell for cell in column if isinstance(cell, str))
        for cell, count in counts.items():
            is_total = _TOTAL.fullmatch(cell)
            if not (is_total or _SUBTOTAL.fullmatch(cell)) or fold(cell) in levels:
                continue
            if count > 1 and len(counts) <= len(column) / 2 + 1:  # repeated, as levels are
                continue
            row = column.index(cell)
            is_only_word = sum(map(_is_words, _filled(rows[row]))) == 1
            if is_only_word or (is_total and row == len(rows) - 1):
                raise DataError(
                    f"{sheet.place(row, name)}: {cell!r} looks like a row of totals, "
                    "not an applicant. Delete every such row."
                )
