"""Read a table of applicants, guided by what the action set and the model expect in it."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from resp.actions import ActionSet
from resp.errors import DataError, did_you_mean, warn
from resp.files import limits
from resp.files.binary import read_parquet, read_workbook
from resp.files.columns import Column
from resp.files.delimited import read_delimited
from resp.files.expected import TEXT, Expected, expectations
from resp.files.sheet import Sheet
from resp.files.words import fold, fold_name, quoted
from resp.lookalikes import why_not_levels
from resp.models.knock_outs import Require

ROWS_IN_A_FOOT = 3  # how far from the end a row of totals is looked for


def read_table(
    path: str | os.PathLike[str],
    actions: ActionSet | None = None,
    model: Any = None,
    *,
    id_column: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    require: Require | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or xlsx file as people save it.

    Title rows, blank lines, encodings, separators, number formats, letter case and stray spaces
    are worked out from the file. A value that is none of its feature's levels is left as it is,
    with a warning on the ``resp`` logger.

    Parameters
    ----------
    path : str or path
        The file. Its ending gives the format.
    actions : ActionSet, optional
        Gives the names, types and levels of its features.
    model : classifier, optional
        Gives the names of the columns that it reads, and the levels that its encoders know.
    id_column : str, optional
        A column to use as the index. It is read as text, so leading zeros stay.
    decimal : {".", ","}, optional
        The decimal mark, for a file that does not settle whether 1,250 is above a thousand.
    encoding : str, optional
        The encoding of a text file, such as ``"cp1250"``.
    sheet : str, optional
        The sheet of a workbook in which several hold a table.
    require : list of dict, optional
        Knock-out rules, as for :func:`resp.explain`. They give their columns' names and values.

    Returns
    -------
    pandas.DataFrame
        The named columns, spelt as the action set and the model spell them. Without
        ``id_column``, rows are numbered from 1.

    Raises
    ------
    DataError
        If the file is too large, damaged or ambiguous. The message gives the row and column.
    """
    if decimal not in (None, ".", ","):
        raise DataError(f"decimal must be '.' or ',', not {decimal!r}.")
    expected = expectations(actions, model, require)
    names = list(dict.fromkeys([*expected, *([id_column] if id_column else [])]))
    words = [*names, *(str(level) for column in expected.values() for level in column.levels)]
    table = _read_sheet(Path(path), names, words, encoding, sheet)
    columns = _name_columns(table, names, every_name_once=not expected)

    marks = {
        mark
        for name, column in columns.items()
        if name != id_column and (expected[name].is_number if name in expected else not expected)
        if column.share_numeric == 1
        for mark in column.marks
    }
    frame = pd.DataFrame(
        {
            name: _read_expected(column, expected[name], marks, decimal)
            if name in expected
            else _read_other(column, marks, decimal, unguided=not expected)
            for name, column in columns.items()
            if name != id_column or name in expected
        }
    )
    _report_gaps(table, frame[list(expected)].isna())
    _report_summaries(table, frame[list(expected)] if expected else frame)
    n_rows = len(table.columns[0])
    index = columns[id_column].as_ids() if id_column else pd.RangeIndex(1, n_rows + 1)
    return frame.reindex(range(n_rows)).set_axis(index)


def _report_gaps(table: Sheet, missing: pd.DataFrame) -> None:
    """A whole row or column without a value is more often a failed export than a fact."""
    if min(missing.shape) > 1:
        for row in missing.index[missing.all(axis=1)][:1]:
            warn(f"{table.place(row)} has no value for any feature. Is it an applicant?")
        if empty := list(missing.columns[missing.all()]):
            warn(f"{table.source} has no value at all in {quoted(empty)}.")


def _report_summaries(table: Sheet, frame: pd.DataFrame) -> None:
    """A row of totals or averages may have any label, or none. Its arithmetic gives it away."""
    numbers = frame.select_dtypes("number").astype(float)
    for row in range(max(3, len(numbers) - ROWS_IN_A_FOOT), len(numbers)):
        above, last = numbers.iloc[:row], numbers.iloc[row]
        telling = last.notna() & (above.nunique() > 1) & (above.abs().max() > 1)
        for word, summary in (("sum", above.sum()), ("mean", above.mean())):
            matches = np.isclose(last, summary, rtol=1e-9, atol=0.005) & telling
            # One column's mean is an ordinary value, which an applicant may well have.
            is_lone_sum = word == "sum" and matches.sum() == telling.sum() == 1
            if matches.sum() >= 2 or is_lone_sum:
                warn(
                    f"{table.place(row)} holds the {word} of the rows above it. "
                    "Delete it, unless it is an applicant."
                )
                return


def _read_sheet(
    path: Path, names: list[str], words: list[str], encoding: str | None, sheet: str | None
) -> Sheet:
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if not (size := path.stat().st_size):
        raise DataError(f"{path.name} is empty.")
    limits.check_bytes(path, size)
    ending = path.suffix.lower()
    if ending in (".csv", ".tsv", ".tab", ".txt"):
        table = read_delimited(path, names, words, encoding)
    elif ending in (".xlsx", ".xlsm"):
        table = read_workbook(path, names, words, sheet)
    elif ending in (".parquet", ".pq"):
        table = read_parquet(path)
    else:
        raise DataError(f"Cannot read {path.name}. Save it as .csv, .tsv, .xlsx or .parquet.")
    if not any(table.header):
        raise DataError(f"{path.name} has no named column.")
    limits.check_shape(path, len(table.columns[0]), len(table.header))
    return table


def _name_columns(table: Sheet, names: Collection[str], every_name_once: bool) -> dict[str, Column]:
    """Match headers to names: as written, then in any case, then with spaces for underscores."""
    renamed: dict[int, str] = {}
    for key in (str, fold, fold_name):
        free = {at: key(text) for at, text in enumerate(table.header) if at not in renamed}
        for name in [name for name in names if name not in renamed.values()]:
            wanted = key(name)
            found = [at for at in free if free[at] == wanted and at not in renamed]
            if len(found) > 1:
                raise _doubled(table, name, found)
            renamed |= dict.fromkeys(found, name)
    others = {at: text for at, text in enumerate(table.header) if text and at not in renamed}
    if absent := [name for name in names if name not in renamed.values()]:
        raise DataError(
            f"{table.source} has no column {quoted(absent)}. Its header is "
            f"{quoted(table.header, 20)}.{did_you_mean(absent[0], others.values())}"
        )
    taken = {fold(name): at for at, name in renamed.items()}
    for at, text in others.items():
        if fold(text) in taken:
            raise _doubled(table, text, sorted([taken[fold(text)], at]))
        if text not in renamed.values():
            renamed[at] = text
        elif every_name_once:
            raise _doubled(table, text, [table.header.index(text), at])
    return {renamed[at]: Column(table, renamed[at], table.columns[at]) for at in sorted(renamed)}


def _doubled(table: Sheet, name: str, positions: list[int]) -> DataError:
    numbers = " and ".join(str(at + 1) for at in positions)
    return DataError(f"{table.source}: columns {numbers} are both {name!r}. Rename or delete one.")


def _read_expected(
    column: Column, expected: Expected, marks: set[str], decimal: str | None
) -> pd.Series:
    if expected.levels:
        levels = [level for level in expected.levels if level is not None]
        values = column.as_levels(levels, expected.has_others)
        fitted_on_none = None in expected.levels
        return values.astype(object).where(values.notna(), None) if fitted_on_none else values
    if expected.kind == TEXT:
        return column.as_text({})
    if expected.kind or expected.has_others or column.share_numeric >= 0.5:
        return column.as_numbers(expected.kind, marks, decimal)
    for common, *rare in column.spellings():
        raise DataError(
            f"{column.place(rare[0])} may or may not mean {common!r}. "
            "List the column in the action set, with its values."
        )
    # The model may parse such text itself, so this is no error.
    if doubt := why_not_levels(column.name, column.texts):
        warn(f"{column.sheet.source}: the column {column.name!r} stays text, but {doubt}")
    return column.as_text({})


def _read_other(column: Column, marks: set[str], decimal: str | None, unguided: bool) -> pd.Series:
    """Guess a column's type. Beside a model's columns, one that nothing reads stops nothing."""
    padded = any(text[0] == "0" and text.isdigit() and text != "0" for text in column.texts)
    share = 0 if padded else column.share_numeric
    if unguided and share == 1:
        return column.as_numbers(None, marks, decimal)
    if share >= 0.5:
        try:
            return column.as_numbers(None, marks, decimal)
        except DataError as error:
            if unguided:
                warn(f"{error} Until then, the whole column is read as text.")
    spellings = column.spellings()
    if unguided and spellings:
        warn(f"{column.place(spellings[0][1])} was read as {spellings[0][0]!r}.")
    return column.as_text({text: common for common, *rare in spellings for text in rare})
