"""The seven kinds of constraint. Each says itself in English, and translates itself into rules."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import pydantic
from pydantic import Field, StrictBool, StrictInt, StrictStr

from resp.actions.features import Direction, Feature, Ordinal
from resp.actions.rules import Rule, Span, always, outside, unchanged
from resp.actions.spec import (
    FrozenMap,
    Number,
    Spec,
    Value,
    check_distinct,
    check_range,
    range_in_words,
)
from resp.errors import ActionSetError

Features = Mapping[str, Feature]
Namer = Callable[[str], str]
ORDERED_TYPES = ("binary", "integer", "real", "ordinal")


class Constraint(Spec):
    """A tie between features. A subclass that sets ``kind`` can be read from a file."""

    kind: str
    why: StrictStr | None = None

    types: ClassVar[tuple[str, ...]] = (*ORDERED_TYPES, "category")  # what it can read
    # When a member is missing or a special code: do the others stay, or is the rule skipped?
    freezes_together: ClassVar[bool] = False

    @property
    def names(self) -> tuple[str, ...]:
        """The features that the constraint reads."""
        raise NotImplementedError

    @property
    def needs_values(self) -> bool:
        """False if it holds beside a missing value or a special code too."""
        return True

    def bound_to(self, features: Features) -> Self:
        """The same constraint, with any names that it leaves to the action set filled in."""
        return self

    def sentence(self, label: Namer = str) -> str:
        """The constraint in English, with each feature's name passed through ``label``."""
        raise NotImplementedError

    def rules(self, features: Features) -> list[Rule]:
        """What must hold at the new point."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        keys = super().to_dict()
        return {"kind": self.kind} | dict(sorted(keys.items(), key=lambda item: item[0] == "why"))


class Link(Constraint):
    """The ``target`` changes by ``per_unit`` times the whole change of the ``source``.

    A step that would push the target past a bound is forbidden, unless the link ``saturates``.
    Then the target stops at its bound.

    Examples
    --------
    >>> import resp
    >>> resp.Link(source="years_in_job", target="age", per_unit=1).sentence()
    'When years_in_job goes up by 1, age goes up by 1.'
    """

    kind: Literal["link"] = "link"
    source: StrictStr
    target: StrictStr
    per_unit: Number
    saturates: StrictBool = False

    types = ORDERED_TYPES

    @property
    def names(self) -> tuple[str, ...]:
        return self.source, self.target

    def sentence(self, label: Namer = str) -> str:
        way = "up" if self.per_unit > 0 else "down"
        stop = f", until it reaches its {'max' if self.per_unit > 0 else 'min'}imum"
        return (
            f"When {label(self.source)} goes up by 1, "
            f"{label(self.target)} goes {way} by {abs(self.per_unit)}{stop * self.saturates}."
        )

    def rules(self, features: Features) -> list[Rule]:
        return []  # a link forbids nothing: it carries a step on to its target


class Group(Constraint):
    """A constraint on a list of features that together describe one thing."""

    features: tuple[StrictStr, ...] = Field(min_length=1)

    freezes_together = True

    @pydantic.model_validator(mode="after")
    def _check_members(self) -> Self:
        check_distinct("features", self.features)
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return self.features

    def _listed(self, label: Namer) -> str:
        return ", ".join(map(label, self.features))


class OneHot(Group):
    """Exactly one of the ``features`` is 1, or at most one with ``allow_none``.

    With a ``direction``, the features are ordered from low to high, and "none" is lowest.

    Examples
    --------
    >>> import resp
    >>> resp.OneHot(features=["rents", "owns"], allow_none=True).sentence()
    'At most one of rents, owns is 1.'
    """

    kind: Literal["one_hot"] = "one_hot"
    allow_none: StrictBool = False
    direction: Direction = "both"

    types = ("binary",)

    def sentence(self, label: Namer = str) -> str:
        amount = "At most" if self.allow_none else "Exactly"
        way = {"up": "later", "down": "earlier"}.get(self.direction)
        order = f", and the 1 can only move to a place {way} in that list" if way else ""
        return f"{amount} one of {self._listed(label)} is 1{order}."

    def rules(self, features: Features) -> list[Rule]:
        rules = [always(Span(dict.fromkeys(self.features, 1), 0 if self.allow_none else 1, 1))]
        if self.direction != "both":
            sign = 1 if self.direction == "up" else -1
            rank = {name: sign * place for place, name in enumerate(self.features, start=1)}
            rules.append(always(Span(rank, low=0, old={name: -rank[name] for name in rank})))
        return rules


class Thermometer(Group):
    """A 1 never follows a 0 among the ``features``, which are listed lowest threshold first.

    Examples
    --------
    >>> import resp
    >>> resp.Thermometer(features=["earns_1000", "earns_2000"]).sentence()
    'Among earns_1000, earns_2000, each can be 1 only if those before it are.'
    """

    kind: Literal["thermometer"] = "thermometer"

    types = ("binary",)

    def sentence(self, label: Namer = str) -> str:
        return f"Among {self._listed(label)}, each can be 1 only if those before it are."

    def rules(self, features: Features) -> list[Rule]:
        return [always(Span({a: 1, b: -1}, low=0)) for a, b in itertools.pairwise(self.features)]


class Linear(Constraint):
    """The sum of ``terms``, each a feature with its weight, stays between ``min`` and ``max``.

    With ``on="changes"`` it is the sum of the features' changes, as in a budget.

    Examples
    --------
    >>> import resp
    >>> resp.Linear(terms={"savings": 1, "loans": -2}, max=5, on="changes").sentence()
    'The change in savings - 2 × change in loans stays at most 5.'
    """

    kind: Literal["linear"] = "linear"
    terms: Annotated[
        Mapping[StrictStr, Number],
        Field(min_length=1),
        pydantic.AfterValidator(FrozenMap),
        pydantic.PlainSerializer(dict),
    ]
    min: Number | None = None
    max: Number | None = None
    on: Literal["values", "changes"] = "values"

    types = ORDERED_TYPES

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("it limits nothing. Give it min or max.")
        check_range(self.min, self.max)
        if self.on == "changes" and not (self.min or 0) <= 0 <= (self.max or 0):
            raise ValueError(
                "a limit on changes must allow 0, since a person may always change nothing."
            )
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.terms)

    @property
    def needs_values(self) -> bool:
        return self.on == "values"  # a frozen feature has a change all the same: 0

    def sentence(self, label: Namer = str) -> str:
        what = "change in " if self.on == "changes" else ""
        total = sum_in_words({what + label(name): weight for name, weight in self.terms.items()})
        if total.startswith("change"):
            total = f"The {total}"
        return f"{total} stays {range_in_words(self.min, self.max)}."

    def rules(self, features: Features) -> list[Rule]:
        low = -math.inf if self.min is None else self.min
        high = math.inf if self.max is None else self.max
        old = {name: -weight for name, weight in self.terms.items() if self.on == "changes"}
        return [always(Span(self.terms, low, high, old))]


class AtMost(Constraint):
    """At most ``changes`` of the ``features``, by default of all, take an own step.

    Examples
    --------
    >>> import resp
    >>> resp.AtMost(changes=2).sentence()
    'A person acts on at most 2 features.'
    """

    kind: Literal["at_most"] = "at_most"
    changes: StrictInt = Field(ge=1)
    features: tuple[StrictStr, ...] | None = Field(None, min_length=1)

    @pydantic.model_validator(mode="after")
    def _check_members(self) -> Self:
        check_distinct("features", self.names)
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return self.features or ()

    @property
    def needs_values(self) -> bool:
        return False

    def bound_to(self, features: Features) -> Self:
        mutable = tuple(sorted(name for name, feature in features.items() if feature.mutable))
        return self.model_copy(update={"features": self.features or mutable})

    def sentence(self, label: Namer = str) -> str:
        among = f"of {', '.join(map(label, self.names))}" if self.names else ""
        what = among or "feature" + "s" * (self.changes > 1)
        return f"A person acts on at most {self.changes} {what}."

    def rules(self, features: Features) -> list[Rule]:
        return [always(Span({}, high=self.changes, counted=self.bound_to(features).names))]


class Condition(Spec):
    """One side of an :class:`IfThen`: a range, a list of values, or "unchanged"."""

    feature: StrictStr
    min: Value | None = None
    max: Value | None = None
    among: tuple[Value, ...] | None = Field(None, alias="in", min_length=1)
    unchanged: StrictBool = False

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        ranged = self.min is not None or self.max is not None
        if ranged + (self.among is not None) + self.unchanged != 1:
            raise ValueError("give exactly one of: min and/or max, in, unchanged = true.")
        return self

    def ranges(self, feature: Feature) -> list[tuple[float, float]]:
        """The closed ranges in which the condition holds."""
        if self.among is not None:
            return [(code, code) for code in {feature.encode(value) for value in self.among}]
        if feature.type == "category":
            raise ActionSetError(f"{self.feature!r} is a category, which has no order. Use 'in'.")
        low = self._edge(feature, self.min, -1)
        high = self._edge(feature, self.max, 1)
        if low > high:
            raise ActionSetError(f"min ({self.min}) is above max ({self.max}).")
        return [(low, high)]

    @staticmethod
    def _edge(feature: Feature, value: Any, side: int) -> float:
        if value is None:
            return side * math.inf
        # An ordinal whose levels are words can be given by its position, too.
        numbered = isinstance(feature, Ordinal) and not isinstance(feature.values[0], str)
        return feature.encode(value) if numbered or isinstance(value, str) else float(value)

    def clause(self, label: Namer) -> str:
        if self.unchanged:
            return f"{label(self.feature)} does not change"
        if self.among is not None:
            return f"{label(self.feature)} is {' or '.join(map(str, self.among))}"
        return f"{label(self.feature)} is {range_in_words(self.min, self.max)}"


class IfThen(Constraint):
    """Where ``when`` (``if`` in a file) holds at the new point, so does ``then``.

    Examples
    --------
    >>> import resp
    >>> resp.IfThen(
    ...     when={"feature": "loans", "min": 3}, then={"feature": "savings", "unchanged": True}
    ... ).sentence()
    'If loans is at least 3, then savings does not change.'
    """

    kind: Literal["if_then"] = "if_then"
    when: Condition = Field(alias="if")
    then: Condition

    @pydantic.model_validator(mode="after")
    def _check(self) -> Self:
        if self.when.unchanged:
            raise ValueError("'unchanged' is allowed in 'then' only.")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return self.when.feature, self.then.feature

    def sentence(self, label: Namer = str) -> str:
        return f"If {self.when.clause(label)}, then {self.then.clause(label)}."

    def rules(self, features: Features) -> list[Rule]:
        cause, effect = self.names
        rule = outside(cause, features[cause], self.when.ranges(features[cause]))
        if self.then.unchanged:
            return [rule + always(unchanged(effect))]
        ranges = sorted(self.then.ranges(features[effect]))
        return [rule + [[Span({effect: 1}, low, high)] for low, high in ranges]]


class Move(Spec):
    """One entry of :class:`Transitions`: a state, and the states to which it may go."""

    start: tuple[Value, ...] = Field(alias="from")
    to: tuple[tuple[Value, ...], ...]


class Transitions(Group):
    """The ``features`` stay as they are, or make one of the ``allowed`` moves.

    Examples
    --------
    >>> import resp
    >>> resp.Transitions(
    ...     features=["savings", "loans"], allowed=[{"from": [3, 3], "to": [[6, 3], [5, 2]]}]
    ... ).sentence()
    '(savings, loans) can only go from (3, 3) to (6, 3) or (5, 2).'
    """

    kind: Literal["transitions"] = "transitions"
    allowed: tuple[Move, ...]

    def sentence(self, label: Namer = str) -> str:
        def state(values: tuple[Any, ...]) -> str:
            text = ", ".join(map(str, values))
            return f"({text})" if len(values) > 1 else text

        moves = [f"from {state(m.start)} to {' or '.join(map(state, m.to))}" for m in self.allowed]
        if not moves:
            return f"{self._listed(label)} cannot change."
        return f"{state(tuple(map(label, self.features)))} can only go {'; '.join(moves)}."

    def rules(self, features: Features) -> list[Rule]:
        def encode(state: tuple[Any, ...]) -> list[tuple[str, float]]:
            if len(state) != len(self.features):
                raise ActionSetError(f"{list(state)} needs one value for each of {self.features}.")
            return [(n, features[n].encode(v)) for n, v in zip(self.features, state, strict=True)]

        rule = always(*map(unchanged, self.features))
        for move in self.allowed:
            start = [Span({}, code, code, old={name: 1}) for name, code in encode(move.start)]
            for end in move.to:
                rule.append(start + [Span({name: 1}, code, code) for name, code in encode(end)])
        return [rule]


def constraint_kinds(base: type[Constraint] = Constraint) -> dict[str, type[Constraint]]:
    """Every class of constraint, by the ``kind`` that names it in a file."""
    kind = base.model_fields["kind"].default
    kinds = {kind: base} if isinstance(kind, str) else {}
    for subclass in base.__subclasses__():
        kinds = constraint_kinds(subclass) | kinds
    return kinds


def sum_in_words(terms: Mapping[str, float]) -> str:
    parts = [
        ("- " if weight < 0 else "+ ") + ("" if abs(weight) == 1 else f"{abs(weight):g} × ") + name
        for name, weight in terms.items()
    ]
    return " ".join(parts).removeprefix("+ ")
