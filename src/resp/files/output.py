"""Write files whole or not at all, never over an input, and with no cell a formula."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from resp.errors import DataError, require, warn
from resp.writing import write_files

_ENDINGS = (".csv", ".tsv", ".xlsx", ".parquet")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_table(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table, without its index, whole or not at all.

    No cell becomes a formula: in CSV and TSV, text that a spreadsheet would run gets a leading
    apostrophe, and in xlsx it is stored as text.

    Parameters
    ----------
    table : pandas.DataFrame
        What to write.
    path : str or path
        A file that ends in ``.csv``, ``.tsv``, ``.xlsx`` or ``.parquet``. It is replaced.
    """
    path = Path(path)
    check_outputs([path], inputs=[])
    write_files({path: table_bytes(table, table_format(path))})


def table_format(path: Path) -> str:
    """The ending of a table that can be written here."""
    ending = path.suffix.lower()
    if ending not in _ENDINGS:
        raise DataError(f"Cannot write {path.name}. Its name must end in {', '.join(_ENDINGS)}.")
    if library := {".xlsx": "openpyxl", ".parquet": "pyarrow"}.get(ending):
        require(library, "files")
    return ending


def doubt_name(path: Path, kind: str, *endings: str) -> None:
    """Warn of a name that promises another format than the file will have."""
    if path.suffix.lower() not in endings:
        remedy = " For a PDF, print it from a browser." * (path.suffix.lower() == ".pdf")
        warn(
            f"{path.name} will hold {kind}, whatever its name says. "
            f"Name it {path.stem}{endings[0]}.{remedy}"
        )


def table_bytes(table: pd.DataFrame, ending: str) -> bytes:
    if ending == ".parquet":
        return table.to_parquet(index=False)
    if ending == ".xlsx":
        return _workbook(table)
    safe = table.astype(object).map(_as_text).rename(columns=_as_text)
    separator = "\t" if ending == ".tsv" else ","
    # With this line end, a lone carriage return in a cell is quoted too, and starts no new row.
    return safe.to_csv(index=False, sep=separator, lineterminator="\r\n").encode()


def _as_text(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def _workbook(table: pd.DataFrame) -> bytes:
    openpyxl = require("openpyxl", "files")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("results")

    def cell(value: Any) -> Any:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return None
        if pd.api.types.is_number(value) or pd.api.types.is_bool(value):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, _NOT_XML.sub("\ufffd", str(value)))
        text.data_type = "s"  # openpyxl takes text that starts with "=" for a formula
        return text

    for values in [table.columns, *table.itertuples(index=False)]:
        sheet.append([cell(value) for value in values])
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, an output that would be lost or would destroy a file."""
    taken = dict.fromkeys(inputs, "an input")
    for path in outputs:
        for other, role in taken.items():
            linked = path.exists() and other.exists() and path.samefile(other)
            if linked or path.resolve() == other.resolve():
                raise DataError(f"Will not write {path}: it is {role}. Choose another name.")
        if path.exists() and not path.is_file():
            raise DataError(f"Cannot write {path}: it is not a file. Give a file's name.")
        folder = path.resolve().parent
        if not folder.is_dir():
            raise DataError(f"Cannot write {path}: there is no folder {path.parent}.")
        if not os.access(path if path.exists() else folder, os.W_OK):
            raise DataError(f"Cannot write {path}: permission denied.")
        taken[path] = "another output"
