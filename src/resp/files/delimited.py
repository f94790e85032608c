"""Read CSV and TSV files, whatever their separator."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from resp.errors import DataError
from resp.files import limits
from resp.files.sheet import Line, Sheet, count_names, find_header, to_sheet
from resp.files.words import tidy
from resp.text import decode

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?=[\r\n])', re.IGNORECASE)


def read_delimited(
    path: Path, names: Collection[str], words: Collection[str], encoding: str | None
) -> Sheet:
    """Read a text table. ``names`` are the expected headers, ``words`` any text expected in it."""
    data = path.read_bytes()
    if data.startswith((b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise DataError(f"{path.name} is not a text file. Give it the ending of its real format.")
    text = decode(data, path.name, encoding)
    if stated := _SEPARATOR_LINE.match(text):
        delimiter, text = stated[1], text[stated.end() :]
    else:
        delimiter = max(",;\t|", key=lambda candidate: _fit(path, text, candidate, names))

    # Counting line ends refuses a long file before any of it is parsed.
    n_lines = max(text.count("\n"), text.count("\r"))
    limits.check_shape(path, n_lines - limits.MAX_LINES_ABOVE_HEADER - 1, 1)
    limits.check_shape(path, 1, text.count(delimiter) // (n_lines + 1))
    lines: list[Line] = []
    for line in _lines(path, text, delimiter):
        lines.append(line)
        if len(lines) % 1000 == 1:
            limits.check_shape(path, len(lines) - 1, len(line[1]))
    return to_sheet(path.name, lines, names, words, delimiter)


def _lines(path: Path, text: str, delimiter: str, strict: bool = True) -> Iterator[Line]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    number = 1
    try:
        for cells in reader:
            if any(map(tidy, cells)):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{path.name}, line {number} cannot be split into cells ({error}). "
            "Look for a quotation mark that is not closed."
        ) from error


def _fit(path: Path, text: str, delimiter: str, names: Collection[str]) -> tuple[int, int, int]:
    """How well a separator splits the top of the file: names found, even rows, columns."""
    top: list[Line] = []
    with suppress(DataError):
        top.extend(islice(_lines(path, text[:1_000_000], delimiter, strict=False), 150))
    if not top:
        return 0, 0, 0
    start = find_header(top, names)
    header = top[start][1]
    even = sum(len(cells) == len(header) > 1 for _, cells in top[start:])
    return count_names(header, names), even, len(header)
