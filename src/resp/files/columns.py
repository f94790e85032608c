"""Turn one column of cells into numbers, levels or text, or say which cell prevents it."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import pandas as pd

from resp.errors import DataError, did_you_mean, warn
from resp.files.numbers import Percent, currency, readings
from resp.files.sheet import Sheet
from resp.files.words import MISSING_WORDS, TRUTH_WORDS, fold, quoted, tidy
from resp.lookalikes import how_to_convert


@dataclass
class Column:
    """The cells under one header. Each distinct text is parsed once."""

    sheet: Sheet
    name: str
    cells: Sequence[Any]

    def __post_init__(self) -> None:
        self.cells = [_plain(cell) for cell in self.cells]

    @cached_property
    def texts(self) -> dict[str, dict[str, int | float]]:
        """Each distinct text that is not a missing value, with its readings as a number."""
        distinct = dict.fromkeys(cell for cell in self.cells if isinstance(cell, str))
        return {
            text: values
            for text in distinct
            if (values := readings(text)) or fold(text) not in MISSING_WORDS
        }

    @cached_property
    def marks(self) -> dict[str, str]:
        """Each decimal mark that some cell proves to be in use, with the first such cell."""
        sure = [(text, values) for text, values in self.texts.items() if len(values) == 1]
        return {next(iter(values)): text for text, values in reversed(sure)}

    def place(self, cell: object) -> str:
        # To Python, a cell that shows 80% equals a plain 0.8.
        row = next(at for at, c in enumerate(self.cells) if c == cell and type(c) is type(cell))
        shown = repr(cell) if isinstance(cell, str) else cell
        return f"{self.sheet.place(row, self.name)}: {shown}"

    @cached_property
    def share_numeric(self) -> float:
        """The share of the cells with a value that are numbers or yes and no."""
        words = {
            text
            for text, values in self.texts.items()
            if not values and fold(text) not in TRUTH_WORDS
        }
        flags = [
            cell not in words if isinstance(cell, str) else isinstance(cell, int | float)
            for cell in self.cells
            if (cell in self.texts if isinstance(cell, str) else cell is not None)
        ]
        return sum(flags) / len(flags) if flags else 1.0

    def as_numbers(self, kind: str | None, marks: set[str], decimal: str | None) -> pd.Series:
        """Read numbers. ``kind`` is the feature's type; ``marks`` are those the file uses."""
        mark = decimal or self._decimal_mark(kind, marks)
        takes_yes = kind in ("binary", "integer") or (not kind and not any(self.texts.values()))
        may_be_ratio = kind in ("derived", None)  # pandas makes it infinite for a denominator of 0
        parsed: dict[str, int | float] = {}
        for text, values in self.texts.items():
            if mark in values:
                parsed[text] = values[mark]
            elif _is_truth(text) and (takes_yes or fold(text) in ("true", "false")):
                parsed[text] = int(TRUTH_WORDS[fold(text)])
            elif may_be_ratio and fold(text) in ("inf", "-inf"):
                parsed[text] = float(fold(text))
            elif kind == "derived" and fold(text) == "#div/0!":
                parsed[text] = math.nan
            else:
                raise DataError(f"{self.place(text)} {self._why_not_a_number(text, kind, mark)}")
        signs = {currency(text): text for text in parsed}
        if len(priced := [text for sign, text in signs.items() if sign]) > 1:
            raise DataError(f"{self.place(priced[1])} is not in the currency of {priced[0]!r}.")

        numbers = [parsed.get(cell) if isinstance(cell, str) else cell for cell in self.cells]
        for number in numbers:
            is_sound = isinstance(number, int | float) and (may_be_ratio or abs(number) < 1e300)
            if number is not None and not is_sound:
                why = how_to_convert(self.name, number) or "is not a finite number. Correct it."
                raise DataError(f"{self.place(number)} {why}")
        if kind != "binary" and not set(numbers) <= {0, 1, None}:
            self._refuse_truth_values()
        self._check_percent_cells(numbers, kind)
        whole = kind not in ("real", "derived") and all(
            isinstance(number, int) for number in numbers
        )
        return pd.Series(numbers, dtype="int64" if whole else "float64")

    def _why_not_a_number(self, text: str, kind: str | None, mark: str) -> str:
        if kind == "binary":
            return "is none of 1, 0, yes, no, true and false."
        if readings(text):
            return f"is not a number when {mark!r} is the decimal mark."
        return how_to_convert(self.name, text) or (
            "is not a number. Correct it, or leave the cell empty if the value is missing."
        )

    def _refuse_truth_values(self) -> None:
        """Among amounts or counts, TRUE is a slip and does not mean 1."""
        for text, values in self.texts.items():
            if not values and _is_truth(text):
                raise DataError(
                    f"{self.place(text)} is a yes or no among numbers other than 0 and 1. "
                    "Write the number, or leave the cell empty if the value is missing."
                )

    def _check_percent_cells(self, numbers: Sequence[Any], kind: str | None) -> None:
        """A cell that shows 35% holds 0.35, and the file does not say which the model expects."""
        percent = next((n for n in numbers if isinstance(n, Percent) and n), None)
        if percent is None:
            return
        plain = (n for n in numbers if n is not None and not isinstance(n, Percent))
        fact = f"{self.place(percent)} is formatted as a percentage, and holds {percent:.12g}"
        remedy = "Give the column the format General, and write the numbers that the model expects."
        if large := next((number for number in plain if abs(number) > 1), None):
            raise DataError(f"{fact}, but the column also holds a plain {large}. {remedy}")
        if kind == "integer":
            raise DataError(f"{fact}, but the feature is an integer. {remedy}")
        warn(
            f"{fact}. The column was read as such fractions. If the model expects "
            f"{100 * percent:.12g}, multiply it by 100 and give it the format General."
        )

    def _decimal_mark(self, kind: str | None, marks: set[str]) -> str:
        if len(self.marks) > 1:
            first, second = sorted(self.marks.values(), key=self.cells.index)
            raise DataError(
                f"{self.place(second)} has another decimal mark than {first!r} above it. "
                "Write the column's numbers in one way."
            )
        if len(shown := set(self.marks) or marks) == 1:
            return min(shown)
        unclear = {text: both for text, both in self.texts.items() if len({*both.values()}) > 1}
        if not unclear or (self.sheet.delimiter == "," and all("." in text for text in unclear)):
            return "."
        if kind == "integer":
            whole = [m for m in ".," if all(both[m] % 1 == 0 for both in unclear.values())]
            if len(whole) == 1:
                return whole[0]
        text, both = next(iter(unclear.items()))
        raise DataError(
            f"{self.place(text)} could be {both['.']} or {both[',']}. "
            "Name the decimal mark (--decimal point or --decimal comma)."
        )

    def as_levels(self, levels: Sequence[Any], has_others: bool = False) -> pd.Series:
        """Spell each cell as the level that it stands for. ``has_others`` allows further ones."""
        spelt: dict[Any, Any] = {None: None}
        unknown = []
        is_yes_or_no = {_meaning(level) for level in levels} <= {0, 1, None}
        for cell in dict.fromkeys(self.cells):
            if cell is None:
                continue
            matches = matching_levels(cell, levels)
            if not is_yes_or_no:  # among the codes 1, 2 and 3, "yes" does not mean 1
                matches = [level for level in matches if _is_truth(level) == _is_truth(cell)]
            if len(matches) > 1:
                raise DataError(f"{self.place(cell)} could be any of {quoted(matches)}.")
            if matches or fold(cell) in MISSING_WORDS:
                spelt[cell] = matches[0] if matches else None
                continue
            values = {*readings(str(cell)).values()}
            is_code = len(values) == 1 and not any(isinstance(level, str) for level in levels)
            spelt[cell] = values.pop() if is_code else str(cell)
            unknown.append(cell)
        if has_others:
            self._doubt_others(levels, set(spelt.values()), unknown)
        elif unknown:  # one such row must not stop the others
            others = f" Also unknown: {quoted(unknown[1:])}." if unknown[1:] else ""
            warn(
                f"{self.place(unknown[0])} is none of {quoted(levels)}, and was left as it is."
                f"{did_you_mean(unknown[0], levels)}{others}"
            )
        return self._series(spelt)

    def _doubt_others(self, levels: Sequence[Any], held: set[Any], others: list[Any]) -> None:
        """Any value but a rule's own is denied, so a slip on either side must not pass unseen."""
        for level in levels if others else ():
            if level not in held:
                warn(
                    f"{self.sheet.source}: no row holds {level!r} in {self.name!r}, which a rule "
                    f"names.{did_you_mean(level, others)}"
                )
            for cell in [cell for cell in others if _letters(cell) == _letters(level)][:1]:
                warn(f"{self.place(cell)} is not quite {level!r}, and so fails the rule.")

    def spellings(self) -> list[list[str]]:
        """The texts that differ only in case or spacing, each set with its commonest first."""
        alike: dict[str, list[str]] = {}
        counts = Counter(cell for cell in self.cells if isinstance(cell, str))
        for text in sorted(counts, key=lambda text: (-counts[text], not text.isascii())):
            alike.setdefault(fold(text), []).append(text)
        return [texts for texts in alike.values() if len(texts) > 1]

    def as_text(self, respell: Mapping[str, str]) -> pd.Series:
        """Keep the cells as they are, but for ``respell``. Here "none" is a word like any other."""
        missing = MISSING_WORDS - {"none"}
        texts = dict.fromkeys(cell for cell in self.cells if isinstance(cell, str))
        return self._series(
            {text: None if fold(text) in missing else respell.get(text, text) for text in texts}
        )

    def as_ids(self) -> pd.Index:
        ids = [int(c) if isinstance(c, float) and c.is_integer() else c for c in self.cells]
        return pd.Index(["" if cell is None else str(cell) for cell in ids], name=self.name)

    def _series(self, spelt: Mapping[Any, Any]) -> pd.Series:
        values = [spelt.get(cell, cell) for cell in self.cells]
        values = [str(value) if isinstance(value, Percent) else value for value in values]
        # scikit-learn's imputers look for NaN, and would take None for a level.
        return pd.Series([math.nan if value is None else value for value in values])


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        return tidy(cell) or None
    if isinstance(cell, bool):  # as text it cannot pass for the number 1
        return str(cell)
    if isinstance(cell, Decimal):
        return float(cell)
    if isinstance(cell, list | dict):
        return str(cell)
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _letters(value: Any) -> str:
    return "".join(filter(str.isalnum, fold(value)))


def _is_truth(value: Any) -> bool:
    return fold(value) in TRUTH_WORDS


def _meaning(value: Any) -> float | None:
    """The number behind 2, "02", "2.0", True or "yes"."""
    if isinstance(value, int | float):
        return value
    values = {*readings(str(value)).values()}
    return values.pop() if len(values) == 1 else TRUTH_WORDS.get(fold(value))


def matching_levels(cell: Any, levels: Sequence[Any]) -> list[Any]:
    keys: list[Callable[[Any], object]] = [str, fold, _meaning]
    for key in keys:
        wanted = key(cell)
        if wanted is not None and (matches := [v for v in levels if key(v) == wanted]):
            return matches
    return []
