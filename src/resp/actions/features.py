"""The types of feature, and the steps that a person may take on each."""

import math
from typing import Any, ClassVar, Literal, Self

import pydantic
from pydantic import StrictBool, StrictStr

from resp.actions.formula import parse
from resp.actions.spec import (
    Number,
    Positive,
    Spec,
    Value,
    check_distinct,
    check_range,
    range_in_words,
)
from resp.errors import ActionSetError, did_you_mean

Direction = Literal["up", "down", "both"]
LIMITS = ("max_decrease", "max_increase")


class Feature(Spec):
    """The keys that every type of feature has.

    Inside the package each value is a number: the levels of a category or an ordinal
    count 0, 1, 2 and so on.
    """

    type: str
    mutable: StrictBool = True
    direction: Direction = "both"
    label: StrictStr | None = None
    why: StrictStr | None = None
    special: tuple[Value, ...] = ()

    whole: ClassVar[bool] = True  # whether the values are whole numbers

    @property
    def bounds(self) -> tuple[float, float]:
        """The range in which a changed value must lie."""
        return 0, 1

    @property
    def unit(self) -> float:
        """Own steps are multiples of this; 0 for a continuous feature."""
        return 1

    @property
    def step_limits(self) -> tuple[float, float]:
        """The most negative and the most positive own step, before any limit by a formula."""
        down, up = (self._limit(key) for key in LIMITS)
        return (
            -down if self.mutable and self.direction != "up" else 0,
            up if self.mutable and self.direction != "down" else 0,
        )

    def _limit(self, key: str) -> float:
        limit = getattr(self, key, None)
        return math.inf if limit is None or isinstance(limit, str) else limit

    @property
    def formulas(self) -> dict[str, str]:
        """The keys that hold a formula, each with its text."""
        keys = (*LIMITS, "formula")
        return {key: text for key in keys if isinstance(text := getattr(self, key, None), str)}

    @property
    def most_steps(self) -> float:
        """The most own steps from a value within its bounds: infinite if it is continuous."""
        low, high = self.bounds
        down, up = self.step_limits
        return min(high - low, up - down) / self.unit if self.unit else math.inf

    @property
    def span(self) -> float:
        """The width of the feature's range, against which the size of a step is measured."""
        low, high = self.bounds
        down, up = self.step_limits
        return next((width for width in (high - low, up - down) if 0 < width < math.inf), math.inf)

    def encode(self, value: Any) -> float:
        """The number that stands for a value named in a constraint."""
        if isinstance(value, str) or not math.isfinite(value) or (self.whole and value % 1):
            raise ActionSetError(f"{value!r} is not a value of this {self.type} feature.")
        return float(value)

    def values_in_words(self) -> str:
        return "0 or 1"

    def steps_in_words(self) -> str:
        if not self.mutable:
            return "none"
        down, up = self.step_limits
        words = []
        for way, limit, key in (("up", up, "max_increase"), ("down", down, "max_decrease")):
            most = self.formulas.get(key, "" if math.isinf(limit) else f"{abs(limit):,}")
            words += [f"{way} by at most {most}" if most else way] if limit else []
        text = {"up or down": "any", "up": "up only", "down": "down only"}.get(
            joined := " or ".join(words), joined
        )
        return (
            text
            if getattr(self, "step", None) in (None, 1)
            else f"{text}, in steps of {self.unit:,}"
        )

    def to_dict(self) -> dict[str, Any]:
        return {"type": self.type} | super().to_dict()


class Binary(Feature):
    """A feature that is 0 or 1, or False or True.

    Examples
    --------
    >>> import resp
    >>> actions = resp.ActionSet({"guarantor": resp.Binary(direction="up")})
    >>> actions.reachable({"guarantor": 0})["guarantor"].tolist()
    [0, 1]
    """

    type: Literal["binary"] = "binary"
    special: tuple[Number, ...] = ()

    def encode(self, value: Any) -> float:
        if value not in (0, 1):
            raise ActionSetError(f"{value!r} is not a value of a binary feature. Use 0 or 1.")
        return float(value)


class Numeric(Feature):
    """The keys that integer and real features share."""

    min: Number | None = None
    max: Number | None = None
    step: Positive | None = None
    max_increase: Positive | StrictStr | None = None
    max_decrease: Positive | StrictStr | None = None
    special: tuple[Number, ...] = ()
    independent: StrictBool = False  # though it looks worked out from others, it does not follow

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        check_range(self.min, self.max)
        if self.whole and self.step is not None and self.step % 1:
            raise ValueError(f"step = {self.step} is not whole. Use type = 'real' for fractions.")
        down, up = self.step_limits
        for key, text in self.formulas.items():
            if not parse(text).names:
                raise ValueError(f"{key} = {text!r} is text. Write the number without quotes.")
        for side, limit, bound, key in (
            ("up", up, "max", "max_increase"),
            ("down", down, "min", "max_decrease"),
        ):
            if math.isinf(limit) and getattr(self, bound) is None and key not in self.formulas:
                raise ValueError(
                    f"it may move {side} without limit. Give it {bound} or {key}, "
                    "or rule that out with direction or mutable = false."
                )
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    @property
    def unit(self) -> float:
        return self.step or int(self.whole)

    def values_in_words(self) -> str:
        return range_in_words(self.min, self.max) or "any"


class Integer(Numeric):
    """A whole number, such as a count or an age. It moves in steps of ``step``, by default 1.

    Examples
    --------
    >>> import resp
    >>> actions = resp.ActionSet({"months": resp.Integer(min=6, max=24, step=6)})
    >>> sorted(actions.reachable({"months": 12})["months"])
    [6, 12, 18, 24]
    """

    type: Literal["integer"] = "integer"


class Real(Numeric):
    """A number such as an income. It is continuous unless it has a ``step``.

    Examples
    --------
    >>> import resp
    >>> debt = resp.Real(direction="down", max_decrease="0.3 * debt", step=100)
    >>> resp.ActionSet({"debt": debt}).reachable({"debt": 750.5})["debt"].tolist()
    [750.5, 650.5, 550.5]
    """

    type: Literal["real"] = "real"

    whole: ClassVar[bool] = False


class Derived(Feature):
    """A column that is worked out from others, such as a ratio. It is never acted on.

    Examples
    --------
    >>> import resp
    >>> features = {
    ...     "debt": resp.Integer(min=0, direction="down"),
    ...     "income": resp.Integer(mutable=False),
    ...     "dti": resp.Derived(formula="debt / income"),
    ... }
    >>> resp.ActionSet(features).reachable({"debt": 2, "income": 4, "dti": 0.5})
       debt  income   dti
    0     2       4  0.50
    1     1       4  0.25
    2     0       4  0.00
    """

    type: Literal["derived"] = "derived"
    mutable: StrictBool = False
    formula: StrictStr

    settled = ("type", "mutable", "direction", "special")
    whole: ClassVar[bool] = False

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.mutable or self.direction != "both" or self.special:
            raise ValueError(
                "a derived feature follows its formula, so it takes no mutable, direction or "
                "special. Set those on its parts."
            )
        if not parse(self.formula).names:
            raise ValueError(f"the formula {self.formula!r} names no column.")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def unit(self) -> float:
        return 0

    def values_in_words(self) -> str:
        return self.formula


class Levelled(Feature):
    """The keys that categories and ordinals share."""

    values: tuple[Value, ...] = pydantic.Field(min_length=1)

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        check_distinct("values", self.values)
        if any(value != value for value in self.values):
            raise ValueError("values holds NaN. Leave it out: a missing value needs no level.")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, len(self.values) - 1

    @property
    def levels(self) -> tuple[Any, ...]:
        """Every value that a row may hold, at the position that stands for it."""
        return self.values + tuple(code for code in self.special if code not in self.values)

    def encode(self, value: Any) -> float:
        if value not in self.levels:
            hint = did_you_mean(value, self.values)
            raise ActionSetError(f"{value!r} is not among the values {list(self.values)}.{hint}")
        return self.levels.index(value)

    def values_in_words(self) -> str:
        return (" < " if self.type == "ordinal" else ", ").join(map(str, self.values))


class Category(Levelled):
    """One of several ``values`` that have no order.

    Examples
    --------
    >>> import resp
    >>> actions = resp.ActionSet({"housing": resp.Category(values=["rent", "own", "free"])})
    >>> sorted(actions.reachable({"housing": "rent"})["housing"])
    ['free', 'own', 'rent']
    """

    type: Literal["category"] = "category"

    settled = ("type", "direction")

    @pydantic.model_validator(mode="after")
    def _check_direction(self) -> Self:
        if self.direction != "both":
            raise ValueError("a category has no order, so no direction. Use type = 'ordinal'.")
        return self


class Ordinal(Levelled):
    """One of several ``values``, listed from low to high. Its steps count in levels.

    Examples
    --------
    >>> import resp
    >>> degree = resp.Ordinal(values=["school", "bachelor", "master"], max_increase=1)
    >>> resp.ActionSet({"degree": degree}).reachable({"degree": "school"})["degree"].tolist()
    ['school', 'bachelor']
    """

    type: Literal["ordinal"] = "ordinal"
    max_increase: Positive | None = None
    max_decrease: Positive | None = None


FEATURE_TYPES: dict[str, type[Feature]] = {
    cls.model_fields["type"].default: cls
    for cls in (Binary, Integer, Real, Category, Ordinal, Derived)
}
