"""Put values, reasons and changes into words, in the lender's wording where there is one.

The results table, the notices, the report and the explorer all get their words here.
"""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from operator import itemgetter
from typing import Any, NamedTuple

import pandas as pd

from resp.actions import ActionSet, Link, OneHot, Thermometer
from resp.actions.constraints import Condition
from resp.actions.features import Levelled
from resp.actions.spec import range_in_words
from resp.errors import DataError
from resp.models.knock_outs import KnockOut
from resp.reports import amounts
from resp.reports.derived import formulas_of, with_parts
from resp.reports.factors import encodings_of, factors_of
from resp.reports.wording import (
    FRAME,
    SENTENCES,
    FactorWording,
    Wording,
    check_names,
    check_placeholders,
    fill,
    placeholders,
)

Row = Mapping[str, Any]

MISSING = "missing"  # the key for a missing value, in the wording's tables by value
_PLAIN = FactorWording()
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d*[1-9])?")
_STEM = re.compile(r"(.+?)(?:_is_|_geq_|_leq_|\s*[:=]\s*|_(?=[^_]*$))")


class Option(NamedTuple):
    """The steps that a person would take together, and what they should know about them."""

    steps: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def text(self) -> str:
        """On one line, for a table."""
        steps = "; ".join(step.removesuffix(".") for step in self.steps)
        return f"{steps}. {' '.join(self.notes)}" if self.notes else steps


class Phrases:
    """The words for one action set. ``columns`` are the table's, if it has others.

    Examples
    --------
    >>> import resp
    >>> actions = resp.ActionSet({"debt": resp.Real(min=0, direction="down", label="Debt")})
    >>> Phrases(actions).step("debt", 1234.56789, 900)
    'Debt: from about 1,235 to 900'
    """

    def __init__(
        self, actions: ActionSet, wording: Wording | None = None, columns: Iterable[str] = ()
    ) -> None:
        self.actions, self.wording = actions, wording or Wording()
        self.said = FRAME | SENTENCES | self.wording.letter
        self._columns = pd.Index(list(dict.fromkeys([*actions.features, *columns])))
        self.factors = factors_of(actions, self._columns, self.wording.groups)
        self._encodings = encodings_of(actions, self._columns, self.factors)
        self._encoding_of = {
            member: name for name, each in self._encodings.items() for member in each.features
        }
        self._levels = {n: f.levels for n, f in actions.features.items() if isinstance(f, Levelled)}
        self._derived = formulas_of(actions)
        links = (each for each in actions.constraints if isinstance(each, Link))
        self._pushed = {*self._derived, *(link.target for link in links)}
        self._behind = {
            name: itemgetter(*with_parts(actions, each)) for name, each in self.factors.items()
        }
        # Many applicants share a value. Its text tells apart those that only compare as equal.
        self._reasons: dict[tuple[str, ...], str] = {}
        self._steps: dict[tuple[str, ...], str] = {}
        self._check_wording()

    def label(self, name: str) -> str:
        """What a factor or a column is called."""
        if label := self._words(name).label:
            return label
        if name not in self._encodings or name in self.wording.groups:
            return self.actions.label(name)
        labels = [self.label(member) for member in self._encodings[name].features]
        stem = _STEM.match(os.path.commonprefix(labels))
        return stem[1] if stem else " / ".join(labels) if " / " in name else name

    def value(self, name: str, value: Any, digits: int = amounts.DIGITS) -> str:
        """One column's value. A long number is rounded to ``digits``, and says so."""
        return self._value(name, value, self._key(name, value), digits)

    def _value(self, name: str, value: Any, key: str, digits: int = amounts.DIGITS) -> str:
        if key in (own := self._words(name).values):
            return own[key]
        if key == MISSING and self._is_missing(name, value):
            return self.said["undefined" if name in self._derived else "missing"]
        if self._is_special(name, value):
            return fill(self.said["special"], {"value": key})
        if self._is_amount(name, value):
            number = amounts.without_noise(amounts.exactly(value))
            return self._amount(name, number, amounts.rounded(number, self._words(name), digits))
        return self.said[key] if self._is_binary(name, value) else key

    def reason(self, factor: str, row: Row) -> str:
        """A factor as a reason, with the applicant's own value."""
        key = factor, repr(self._behind[factor](row))
        if key not in self._reasons:
            self._reasons[key] = self._reason(factor, row)
        return self._reasons[key]

    def knock_out(self, factor: str, row: Row, rule: KnockOut) -> str:
        """A factor as a reason, and that it fails this rule."""
        name, condition, sentence = rule.column, rule.condition, self.said["ruled_out"]
        reason = self.reason(factor, row)
        is_range = condition.among is None and len(self.factors[factor]) == 1
        if is_range and self._is_amount(name, row[name]) and not self._is_gap(name, row[name]):
            ((low, high),) = condition.ranges(rule.feature)
            key, limit = ("too_high", high) if float(row[name]) > high else ("too_low", low)
            sentence = fill(self.said[key], {"value": self._exact_amount(name, limit)})
            reason = self._reason(factor, row, self._past_limit(name, row[name], limit))
        return f"{reason.removesuffix('.')}. {sentence}" if sentence else reason

    def condition(self, condition: Condition) -> str:
        """What a rule asks for, as a clause in English. Its limits are never rounded."""
        name = condition.feature

        def shown(value: Any) -> str | None:
            if (
                self._is_amount(name, value)
                and self._key(name, value) not in self._words(name).values
            ):
                return self._exact_amount(name, value)
            if name in self._levels and value is not None:
                return f'"{self.value(name, value)}"'
            return None if value is None else self.value(name, value)

        among = " or ".join(str(shown(value)) for value in condition.among or ())
        words = among or range_in_words(shown(condition.min), shown(condition.max))
        return f"{self.label(name)} is {words}"

    def _past_limit(self, name: str, value: Any, limit: Any) -> str | None:
        """The value in more digits, if its usual rounding would seem to meet the limit."""
        number, edge = amounts.without_noise(amounts.exactly(value)), amounts.exactly(limit)
        if (amounts.rounded(number, self._words(name)) - edge) * (number - edge) > 0:
            return None
        away = ROUND_CEILING if number > edge else ROUND_FLOOR
        return self._amount(name, number, amounts.rounded(number, _PLAIN, way=away))

    def _reason(self, factor: str, row: Row, shown: str | None = None) -> str:
        own, members = self._words(factor), self.factors[factor]
        parts = self._parts(members)
        if len(parts) == 1:
            key, words = self._held(parts[0], row)
            words = shown or words
        else:
            key, words = "", "; ".join(map(": ".join, self._labelled(parts, row)))
        if key in own.reasons:
            return fill(own.reasons[key], {"value": words})
        has_gap = any(self._is_gap(name, row[name]) for name in members)
        subject = own.reason or self.label(factor)
        if own.reason and "value" in placeholders(own.reason):
            if not has_gap:  # "You are {value} old" makes no sense of a gap or a code
                return fill(own.reason, {"value": words})
            subject = self.label(factor)
        elif has_gap and len(parts) == 1:  # nor is "Your debts are too high" known to be true
            subject = self.label(factor)
        subject = subject.removesuffix(".")
        if len(parts) > 1:
            return f"{subject} ({words})"
        if isinstance(self._encodings.get(factor), Thermometer) and not has_gap:
            # Its columns' labels say more than the name that they share.
            is_named = own.reason or own.label or factor in self.wording.groups or key in own.values
            return f"{subject} ({words})" if is_named else words
        return f"{subject}: {words}"

    def step(self, name: str, current: Any, suggested: Any) -> str:
        """One feature's change."""
        key = name, repr(current), repr(suggested)
        if key not in self._steps:
            self._steps[key] = self._step(name, current, suggested)
        return self._steps[key]

    def _step(self, name: str, current: Any, suggested: Any) -> str:
        if self._is_amount(name, suggested):
            sentence, words = self._numeric_step(name, current, suggested)
        else:
            sentence = "to_level"
            words = {"current": self.value(name, current), "suggested": self.value(name, suggested)}
        return self._change(
            name, self._key(name, current), self._key(name, suggested), sentence, words
        )

    def steps(self, changes: Row, also: Row) -> list[str]:
        """The features to act on. Any change is a step, unless a link or a formula makes it."""
        return [*changes, *(name for name in also if name not in self._pushed)]

    def option(self, row: Row, changes: Row, also: Row, denied_again: bool = False) -> Option:
        """An action as ``advice`` and ``cheapest`` give it: new values, and what else moves."""
        after = {**row, **also, **changes}
        stepped = self._parts(self.steps(changes, also))
        steps = [self._move(self._telling(part, row, after), row, after) for part in stepped]
        pushed = [
            self._telling(part, row, after) for part in self._parts(also) if part not in stepped
        ]
        notes = [self.follows(part, after) for part in pushed]
        if denied_again:
            notes.append(self.said["denied_again"])
        return Option(tuple(steps), tuple(notes))

    def held(self, columns: Iterable[str], row: Row) -> str:
        """What a row holds in some columns, each with its label if they are several."""
        labelled = self._labelled(self._parts(columns), row)
        return "; ".join(map(": ".join, labelled)) if len(labelled) > 1 else labelled[0][1]

    def distance(self, row: Row, new: Row) -> float:
        """From the row's amount to a new one. It is 0 for anything but a single amount."""
        (name, value), *others = new.items()
        is_amount = self._is_amount(name, row[name]) and not self._is_gap(name, row[name])
        return float(value - row[name]) if is_amount and not others else 0

    def difference(self, row: Row, new: Row) -> str:
        """A distance other than 0, in English."""
        ((name, value),) = new.items()
        size = self._numeric_step(name, row[name], value)[1]["change"]
        if self._words(name).percent:  # "20% less" would read as a fifth less
            size = size.replace("%", " points")
        return f"{size} {'more' if value > row[name] else 'less'}"

    def follows(self, part: str, after: Row) -> str:
        """Where a link or a formula takes a column or an encoding."""
        words = {"label": self.label(part), "suggested": self._held(part, after)[1]}
        return fill(self.said["follows"], words)

    def _parts(self, columns: Iterable[str]) -> list[str]:
        """The columns, with those of an encoding replaced by its one name."""
        return list({self._encoding_of.get(name, name): None for name in columns})

    def _telling(self, part: str, row: Row, after: Row) -> str:
        """The part, or the one column of it that tells the level to reach."""
        if (encoding := self._encodings.get(part)) is None:
            return part
        changed = [name for name in encoding.features if row[name] != after[name]]
        turned_on = [name for name in changed if after[name]]
        column = turned_on[-1] if turned_on else changed[0]
        return column if isinstance(encoding, Thermometer) or self._words(column).change else part

    def _move(self, part: str, row: Row, after: Row) -> str:
        if part not in self._encodings:
            return self.step(part, row[part], after[part])
        start, current = self._held(part, row)
        end, suggested = self._held(part, after)
        return self._change(
            part, start, end, "to_level", {"current": current, "suggested": suggested}
        )

    def _change(self, name: str, start: str, end: str, sentence: str, words: dict[str, str]) -> str:
        own = self._words(name)
        template = own.changes_from.get(start) or own.changes.get(end) or own.change
        return fill(template or self.said[sentence], words | {"label": self.label(name)})

    def _numeric_step(self, name: str, current: Any, suggested: Any) -> tuple[str, dict[str, str]]:
        """The model confirmed this very action, so its end or its size is given exactly."""
        own = self._words(name)
        start, end = amounts.exactly(current), amounts.exactly(suggested)
        size = amounts.distance(start, end)
        sentence, shown_end, shown_size = (
            "to_number",
            end,
            amounts.rounded(size, own, way=ROUND_CEILING),
        )
        if size and amounts.is_short(size) and not amounts.is_short(end):
            sentence, way = ("up_by", ROUND_CEILING) if end > start else ("down_by", ROUND_FLOOR)
            end = amounts.without_noise(end)
            shown_end, shown_size = amounts.rounded(end, own, way=way), size
        start = amounts.without_noise(start)
        shown_start = amounts.rounded(start, own)
        if (shown_end - shown_start) * (end - start) <= 0:  # rounding would hide the change
            shown_start = start
        return sentence, {
            "current": self._amount(name, start, shown_start),
            "suggested": self._amount(name, end, shown_end),
            "change": self._amount(name, size, shown_size),
        }

    def _amount(self, name: str, number: Decimal, shown: Decimal) -> str:
        text = amounts.written(shown, self._words(name), self.wording.decimal_mark)
        return text if shown == number else fill(self.said["about"], {"value": text})

    def _exact_amount(self, name: str, value: Any) -> str:
        number = amounts.exactly(value)
        return self._amount(name, number, number)

    def _labelled(self, parts: Sequence[str], row: Row) -> list[tuple[str, str]]:
        return [(self.label(part), self._held(part, row)[1]) for part in parts]

    def _held(self, part: str, row: Row) -> tuple[str, str]:
        """What a row holds in a column or an encoding: its key in the wording, and its words."""
        if part not in self._encodings:
            key = self._key(part, row[part])
            if key == MISSING and part in self._derived and key not in self._words(part).values:
                for name in self._derived[part].names:
                    if name in row and self._is_gap(name, row[name]):
                        return key, fill(self.said["lacks"], {"label": self.label(name)})
            return key, self._value(part, row[part], key)
        members = self._encodings[part].features
        for name in members:
            if self._is_gap(name, row[name]):
                return self._held(name, row)
        on = [name for name in members if row[name] == 1]
        key = on[-1] if on else "none"
        if key in (own := self._words(part).values):
            return key, own[key]
        if isinstance(self._encodings[part], OneHot):
            return key, ", ".join(self._level(part, name) for name in on) or self.said["none"]
        either_side = members[max(0, len(on) - 1) : len(on) + 1]
        return key, "; ".join(f"{self.label(n)}: {self.value(n, row[n])}" for n in either_side)

    def _level(self, part: str, member: str) -> str:
        """``own`` for the dummy ``housing_own``, or for one labelled ``Housing: own``."""
        labels = [self.label(name) for name in self._encodings[part].features]
        stem = _STEM.match(os.path.commonprefix(labels))
        return self.label(member)[stem.end() if stem else 0 :] or self.label(member)

    def _words(self, name: str) -> FactorWording:
        return self.wording.factors.get(name, _PLAIN)

    def _key(self, name: str, value: Any) -> str:
        """A value as the wording's tables spell it."""
        if self._is_missing(name, value):
            return MISSING
        if self._is_binary(name, value):
            return "yes" if value else "no"
        if value in (levels := self._levels.get(name, ())):
            return str(levels[levels.index(value)])
        return f"{amounts.exactly(value):f}" if pd.api.types.is_number(value) else str(value)

    def _is_binary(self, name: str, value: Any) -> bool:
        if (feature := self.actions.features.get(name)) is None:
            # A file's yes and no are read as 1 and 0, so only the wording tells them from a count.
            own = self._words(name)
            is_worded = any(key in own.reasons or key in own.values for key in ("yes", "no"))
            is_flag = is_worded and pd.api.types.is_number(value) and value in (0, 1)
            return is_flag or pd.api.types.is_bool(value)
        return feature.type == "binary" and value in (0, 1)

    def _is_special(self, name: str, value: Any) -> bool:
        return name in self.actions.features and value in self.actions.features[name].special

    def _is_missing(self, name: str, value: Any) -> bool:
        """Where a denominator is 0, a table may hold an infinity."""
        return pd.isna(value) is True or name in self._derived and value in (math.inf, -math.inf)

    def _is_gap(self, name: str, value: Any) -> bool:
        return self._is_missing(name, value) or self._is_special(name, value)

    def _is_amount(self, name: str, value: Any) -> bool:
        is_number = pd.api.types.is_number(value) and not self._is_binary(name, value)
        return is_number and self._is_numeric(name)

    def _is_numeric(self, name: str) -> bool:
        """Whether a column's numbers are amounts, and not codes."""
        if name in self.actions.features:
            return self.actions.features[name].type in ("integer", "real", "derived")
        return name in self._columns

    def _check_wording(self) -> None:
        wording, known = self.wording, list(dict.fromkeys([*self.factors, *self._columns]))
        check_names("wording", wording.factors, [*known, *self._encodings.keys() - set(known)])
        check_names("automatic", wording.automatic, known)
        check_names("sensitive", wording.sensitive, known)
        check_names("permitted", wording.permitted, known)
        for code, names in wording.codes.items():
            check_names(f"The code {code!r}", names, known)
        for key in FRAME:
            check_placeholders(key, self.said[key], ["id", "today", *self._columns])
        for name, own in wording.factors.items():
            fields = ["current", "suggested", *["change"] * self._is_numeric(name)]
            for template in (own.change or "", *own.changes.values(), *own.changes_from.values()):
                check_placeholders(name, template, fields)
            named = [*own.values, *own.reasons, *own.changes, *own.changes_from]
            if keys := self._keys(name):
                check_names(f"The wording for {name!r}", named, [*keys, MISSING])
            elif name in self.actions.features:
                _check_numbers(name, named)

    def _keys(self, name: str) -> list[str]:
        """The keys of all the values that a column or an encoding can hold, if they are known."""
        if name in self._encodings:
            return [*self._encodings[name].features, "none"]
        if name not in self.actions.features or self._is_numeric(name):
            return []
        values = self._levels.get(name, (1, 0, *self.actions.features[name].special))
        return [self._key(name, value) for value in values]


def _check_numbers(name: str, keys: Iterable[str]) -> None:
    for key in keys:
        if key != MISSING and not _NUMBER.fullmatch(key):
            raise DataError(
                f"The wording for {name!r} has {key!r}, which is no value of it. "
                f'Write a plain number, such as "-7" or "0.5", or {MISSING}.'
            )
