"""Formulas of numbers and column names. They are parsed here, and never run as code."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple, NoReturn

import numpy as np

from resp.arrays import Array
from resp.errors import ActionSetError, did_you_mean
from resp.precision import LARGEST_DERIVED

FUNCTIONS = ("log", "max", "min", "round")
MOST_TOKENS = 200  # which also limits how deep the parser goes
MOST_DECIMALS = 15

_NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<name>{_NAME})|`(?P<quoted>[^`]+)`|(?P<sign>\*\*|\S)"
)
_ODD_NAMES = "A name with spaces or signs goes between backticks, as in `net income`."
_COMMA_IN_NUMBER = (
    "Write a number with a decimal point and no comma, as in 1200.5. "
    "Between two values, put a space after the comma."
)
# What to say of a sign that has no place in any formula.
_STRAY_SIGNS = {
    sign: message
    for signs, message in [
        (["%"], "Write a percentage as a share of a column, as in 0.3 * balance."),
        (["^", "**"], "There are no powers. For a square, write a * a."),
        (["="], "Give only what stands after the equals sign."),
        (["<", ">"], "A formula gives a number, and cannot compare. See min and max."),
        ([";"], "Put a comma between a function's values."),
        (["'", '"', "[", "`"], "Write a name bare, or between backticks, as in `net income`."),
    ]
    for sign in signs
}


class Step(NamedTuple):
    """One step in working a formula out. An operation takes the results of the steps before it."""

    operation: str  # "number", "name", one of + - * /, or a function
    number: float = 0  # the number itself, or for "round", 10 to the power of the decimals
    name: str = ""


class Formula(NamedTuple):
    """A formula, as the steps of a calculator that keeps its results on a stack.

    >>> ratio = parse("debt / max(income, 1)")
    >>> ratio.names, float(ratio({"debt": 30, "income": 100}))
    (('debt', 'income'), 0.3)
    """

    steps: tuple[Step, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted({step.name for step in self.steps if step.operation == "name"}))

    def __call__(self, values: Mapping[str, Array]) -> Array:
        """NaN where a value is missing, a denominator is 0, or a logarithm is of 0 or less."""
        stack: list[Array] = []
        with np.errstate(all="ignore"):
            for operation, number, name in self.steps:
                if operation == "number":
                    result = np.asarray(number)
                elif operation == "name":
                    result = np.asarray(values[name], dtype=float)
                elif operation == "round":
                    result = np.rint(stack.pop() * number) / number
                elif operation == "log":
                    result = np.log(np.where(stack[-1] > 0, stack.pop(), np.nan))
                else:
                    right = stack.pop()
                    left = stack.pop()
                    result = _OPERATIONS[operation](left, right)
                stack.append(np.clip(result, -LARGEST_DERIVED, LARGEST_DERIVED))
        return stack.pop() + 0.0

    def with_formulas(self, others: Mapping[str, "Formula"]) -> "Formula":
        """The same formula, with some of its names written out."""
        parts = (others[s.name].steps if s.name in others else (s,) for s in self.steps)
        return Formula(tuple(step for part in parts for step in part))


_OPERATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda left, right: left / np.where(right == 0, np.nan, right),
    "min": np.minimum,
    "max": np.maximum,
}


def parse(text: str, complaint: Callable[[str], str | None] = lambda name: None) -> Formula:
    """``complaint`` says what is wrong with a column's name, if anything is."""
    return _Parser(text, complaint).formula()


def written(name: str) -> str:
    """A column's name, as a formula spells it."""
    return name if re.fullmatch(_NAME, name) else f"`{name}`"


def without_spaces(text: str) -> str:
    """The same formula, with spaces only inside names."""
    return "".join(match[0] for match in _TOKEN.finditer(text))


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


class _Parser:
    """Each method reads one kind of part, from the loosest binding to the tightest."""

    def __init__(self, text: str, complaint: Callable[[str], str | None]) -> None:
        self.text = text
        self.complaint = complaint
        self.steps: list[Step] = []
        found = [
            _Token(str(match.lastgroup), match[str(match.lastgroup)], match.start())
            for match in _TOKEN.finditer(text)
        ]
        if len(found) > MOST_TOKENS:
            self._fail(found[MOST_TOKENS], "The formula is too long.")
        self.waiting = [_Token("end", "", len(text.rstrip())), *reversed(found)]

    def formula(self) -> Formula:
        self._sum()
        if (token := self.waiting[-1]).text == ")":
            self._fail(token, "This bracket was never opened.")
        if token.kind != "end":
            self._fail(token, f"One of + - * / is needed here. {_ODD_NAMES}")
        return Formula(tuple(self.steps))

    def _sum(self) -> None:
        self._product()
        while sign := self._take("+", "-"):
            self._product()
            self.steps.append(Step(sign))

    def _product(self) -> None:
        self._factor()
        while sign := self._take("*", "/"):
            self._factor()
            self.steps.append(Step(sign))

    def _factor(self) -> None:
        if sign := self._take("+", "-"):
            self.steps.append(Step("number", 0))
            self._factor()
            self.steps.append(Step(sign))
        elif self._take("("):
            self._sum()
            self._close()
        elif (token := self.waiting.pop()).kind == "number":
            if float(token.text) > LARGEST_DERIVED:
                self._fail(token, f"A number can be at most {LARGEST_DERIVED:g}.")
            self.steps.append(Step("number", float(token.text)))
        elif token.kind == "name" and self._take("("):
            self._call(token)
        elif token.kind in ("name", "quoted"):
            if wrong := self.complaint(token.text):
                self._fail(token, wrong)
            self.steps.append(Step("name", name=token.text))
        else:
            self._fail(token, "A number, a column's name or a bracket is needed here.")

    def _call(self, function: _Token) -> None:
        if function.text not in FUNCTIONS:
            hint = did_you_mean(function.text, FUNCTIONS)
            self._fail(function, f"The functions are {', '.join(FUNCTIONS)}.{hint}")
        self._sum()
        if function.text == "round":
            self.steps.append(Step("round", 10.0 ** (self._decimals() if self._take(",") else 0)))
        elif function.text == "log":
            self.steps.append(Step("log"))
        else:
            if self.waiting[-1].text != ",":
                self._fail(self.waiting[-1], f"{function.text} needs a comma and a second value.")
            commas = []
            while self.waiting[-1][:2] == ("sign", ","):
                commas.append(self.waiting.pop())
                self._sum()
                self.steps.append(Step(function.text))
            if len(commas) > 1:  # max(income, 1,000) would pass for three values
                for comma in filter(self._is_in_number, commas):
                    self._fail(comma, _COMMA_IN_NUMBER)
        self._close()

    def _decimals(self) -> int:
        token = self.waiting.pop()
        if token.kind != "number" or token.text not in map(str, range(MOST_DECIMALS + 1)):
            self._fail(token, f"Give the number of decimals, from 0 to {MOST_DECIMALS}.")
        return int(token.text)

    def _close(self) -> None:
        if not self._take(")"):
            self._fail(self.waiting[-1], "A closing bracket is needed here.")

    def _take(self, *signs: str) -> str | None:
        token = self.waiting[-1]
        return self.waiting.pop().text if token.kind == "sign" and token.text in signs else None

    def _is_in_number(self, token: _Token) -> bool:
        before = self.text[: token.place]
        after = self.text[token.place :]
        return bool(re.search(r"\b\d+$", before) and re.match(r",\d", after))

    def _fail(self, token: _Token, message: str) -> NoReturn:
        if token.kind == "sign":
            message = _STRAY_SIGNS.get(token.text, message)
        if self._is_in_number(token):
            message = _COMMA_IN_NUMBER
        shown = re.sub(r"\s", " ", self.text)
        raise ActionSetError(f"{message}\n    {shown}\n    {' ' * token.place}^")
