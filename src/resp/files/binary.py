"""Read the formats that record each cell's type: xlsx and Parquet."""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from resp.errors import DataError, RespError, raise_if_fatal, require
from resp.files import limits
from resp.files.numbers import Percent
from resp.files.sheet import Line, Sheet, count_names, find_header, is_blank, to_sheet
from resp.files.words import quoted, tidy

_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_FORMULA = re.compile(rb"[<:]f[ />]")
_NOT_COMPUTED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # the parts of a number format that scale nothing


class Padded(int):
    """A whole number that a spreadsheet shows with leading zeros, as ids often are."""

    width: int

    def __str__(self) -> str:
        return f"{int(self):0{self.width}d}"


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """A damaged file can raise almost anything in the libraries that parse it."""
    try:
        yield
    except (RespError, PermissionError):
        raise
    except Exception as error:
        raise_if_fatal(error)
        raise DataError(
            f"{path.name} cannot be read as {kind} ({error}). "
            "It may be damaged, locked by a password, or in another format."
        ) from error


def read_parquet(path: Path) -> Sheet:
    parquet = require("pyarrow.parquet", "files")
    with _reading(path, "Parquet"), parquet.ParquetFile(path) as file:
        about = file.metadata
        limits.check_shape(path, about.num_rows, about.num_columns)
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        limits.check_bytes(path, size, unpacked=True)
        table = file.read()
        header = ["" if name.startswith("__index_level_") else name for name in table.column_names]
        columns = [column.to_pylist() for column in table.columns]
    return Sheet(path.name, [tidy(name) for name in header], columns)


def read_workbook(
    path: Path, names: Collection[str], words: Collection[str], sheet: str | None
) -> Sheet:
    openpyxl = require("openpyxl", "files")
    with _reading(path, "an xlsx workbook"), zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(path, size, unpacked=True)
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            title = _choose_sheet(path, book, names, sheet)
            lines = list(_lines(path, book[title]))
            # In its fast mode, openpyxl reports neither merged cells nor formulas beside values.
            xml = archive.read(book[title]._worksheet_path)
            if _FORMULA.search(xml):
                with closing(openpyxl.load_workbook(path, read_only=True)) as formulas:
                    _refuse_uncomputed(path, book[title], formulas[title], _placeholders(archive))
        _fill_merged(xml, lines)
    return to_sheet(path.name, lines, names, words)


def _choose_sheet(path: Path, book: Any, names: Collection[str], wanted: str | None) -> str:
    titles = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        if wanted not in titles:
            raise DataError(f"{path.name} has no sheet {wanted!r}, only {quoted(titles)}.")
        return wanted
    fits = {}
    for title in titles:
        top = list(islice(_lines(path, book[title]), limits.MAX_LINES_ABOVE_HEADER + 1))
        if top and book[title].sheet_state == "visible":
            header = top[find_header(top, names)][1]
            is_table = len(top) > 1 and sum(not is_blank(cell) for cell in header) > 1
            fits[title] = (count_names(header, names), is_table)
    best = [title for title in fits if fits[title] == max(fits.values())] or titles[:1]
    if len(best) > 1:
        raise DataError(
            f"{path.name} has a table on each of the sheets {quoted(best)}. Choose one (--sheet)."
        )
    return best[0]


def _lines(path: Path, sheet: Any) -> Iterator[Line]:
    """The non-blank rows."""
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table off
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        if values := _trimmed([_value(cell) for cell in cells]):
            limits.check_shape(path, number - limits.MAX_LINES_ABOVE_HEADER - 1, len(values))
            yield number, values


def _fill_merged(xml: bytes, lines: list[Line]) -> None:
    """A value that is merged down several rows is stored in the first, but meant for all."""
    place = {number: at for at, (number, _) in enumerate(lines)}
    for cells in _MERGED.findall(xml):
        column, top, _, bottom = require("openpyxl.utils", "files").range_boundaries(cells.decode())
        value = lines[place[top]][1][column - 1 : column] if top in place else []
        for number in range(top + 1, min(bottom, lines[-1][0]) + 1) if value else ():
            if number in place:
                old = [*lines[place[number]][1], *[None] * column]
                lines[place[number]] = number, _trimmed([*old[: column - 1], *value, *old[column:]])


def _trimmed(values: list[Any]) -> list[Any]:
    while values and is_blank(values[-1]):
        values.pop()
    return values


def _value(cell: Any) -> Any:
    if type(cell.value) in (int, float) and "%" in _LITERAL.sub("", cell.number_format or ""):
        return Percent(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        padded = Padded(cell.value)
        padded.width = len(cell.number_format)
        return padded
    return cell.value


def _placeholders(archive: zipfile.ZipFile) -> list[int | None]:
    """What a formula holds until it is computed. Some libraries save 0, and set a flag."""
    books = [name for name in archive.namelist() if name.endswith("workbook.xml")]
    return [None, 0] if any(_NOT_COMPUTED.search(archive.read(name)) for name in books) else [None]


def _refuse_uncomputed(path: Path, values: Any, formulas: Any, placeholders: list[Any]) -> None:
    """A formula that no spreadsheet program has computed would pass for 0 or a missing value."""
    formulas.reset_dimensions()
    for rows in zip(values.iter_rows(), formulas.iter_rows(), strict=True):
        for saved, cell in zip(*rows, strict=True):
            if cell.data_type == "f" and saved.data_type == "n" and saved.value in placeholders:
                raise DataError(
                    f"{path.name}, cell {cell.coordinate} holds a formula with no saved value. "
                    "Open the file in a spreadsheet program, recalculate it, and save it again."
                )
