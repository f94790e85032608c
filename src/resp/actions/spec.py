"""What features and constraints share: strict keys, no later change, plain error messages."""

import contextlib
import inspect
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
import pydantic
from pydantic import StrictBool, StrictFloat, StrictInt, StrictStr

from resp.errors import ActionSetError, did_you_mean

Number = Annotated[StrictInt | StrictFloat, pydantic.Field(allow_inf_nan=False)]
Positive = Annotated[Number, pydantic.Field(gt=0)]
Value = StrictBool | StrictInt | StrictFloat | StrictStr

T = TypeVar("T")


class FrozenMap(Mapping[str, T]):
    """A read-only dictionary that, unlike ``MappingProxyType``, can be pickled."""

    def __init__(self, items: Mapping[str, T]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: str) -> T:
        return self._items[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __hash__(self) -> int:
        return hash(frozenset(self._items.items()))

    def __repr__(self) -> str:
        return repr(self._items)


class Spec(pydantic.BaseModel):
    """One entry of an action set, checked when it is made."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", populate_by_name=True)

    settled: ClassVar[tuple[str, ...]] = ("type", "kind")  # keys that leave no choice

    def __init__(self, /, *unnamed: Any, **keys: Any) -> None:
        if unnamed:
            call = self._call_by_name(unnamed, keys)
            raise TypeError(f"{type(self).__name__} takes its keys by name, as in {call}.")
        try:
            super().__init__(**_plain(keys))
        except pydantic.ValidationError as error:
            raise ActionSetError(self._complaint(error)) from None

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        """A signature for people: first the keys that are needed, last those that all share."""

        def place(key: str) -> tuple[bool, int]:
            owners = sum(key in getattr(base, "model_fields", ()) for base in cls.__mro__)
            return not cls.model_fields[key].is_required(), owners

        parameters = []
        for key in sorted((key for key in cls.model_fields if key not in cls.settled), key=place):
            field = cls.model_fields[key]
            default = inspect.Parameter.empty if field.is_required() else field.default
            parameters.append(
                inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=default)
            )
        cls.__signature__ = inspect.Signature(parameters)

    @classmethod
    def _call_by_name(cls, unnamed: tuple[Any, ...], keys: dict[str, Any]) -> str:
        """The user's call with names put in, if that is valid. Or else its outline."""
        free = [key for key in cls.__signature__.parameters if key not in keys]
        needed = [key for key in free if cls.model_fields[key].is_required()]
        shown = [f"{key}=..." for key in needed or free[:2]]
        with contextlib.suppress(ValueError):
            named = dict(zip(free[: len(unnamed)], unnamed, strict=True)) | keys
            cls(**named)
            shown = [f"{key}={value!r}" for key, value in named.items()]
        return f"{cls.__name__}({', '.join(shown)})"

    @classmethod
    def _complaint(cls, error: pydantic.ValidationError) -> str:
        # A misspelt key also shows up as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        key = first["loc"][0] if first["loc"] else None
        if first["type"] == "extra_forbidden":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            return f"unknown key {key!r}.{did_you_mean(key, known)} Keys: {', '.join(known)}."
        if first["type"] == "missing":
            return f"the key {key!r} is missing."
        if first["type"] == "value_error":
            return (f"in {key!r}, " if key else "") + str(first["ctx"]["error"])
        need = first["msg"].replace("Input", "it").replace("a valid integer", "a number")
        need = re.sub(r" or instance of \w+", "", need).replace("a valid tuple", "a list")
        return f"{key} = {first['input']!r} is not allowed: {need}."

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        fields = type(self).model_fields
        return ((key, value) for key, value in self if value != fields[key].default)

    def to_dict(self) -> dict[str, Any]:
        """The entry as the action-set file holds it, defaults left out."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def _plain(value: Any) -> Any:
    """Python's own types for NumPy's and pandas', so that ``max=X.age.max()`` works."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        raise ActionSetError(f"{value!r} is a set, which has no order. Give a list.")
    if isinstance(value, list | tuple | np.ndarray | pd.Index | pd.api.extensions.ExtensionArray):
        return [_plain(item) for item in value]
    return value


def check_range(low: Any, high: Any) -> None:
    if low is not None and high is not None and low > high:
        raise ValueError(f"min ({low}) is above max ({high}). Swap or correct them.")


def check_distinct(key: str, items: tuple[Any, ...]) -> None:
    seen = set()
    for item in items:
        if item in seen:
            raise ValueError(f"{key} lists {item!r} twice. Remove one.")
        seen.add(item)


def range_in_words(low: Any, high: Any) -> str:
    if low is None:
        return "" if high is None else f"at most {high}"
    if high is None:
        return f"at least {low}"
    return f"{low}" if low == high else f"between {low} and {high}"


def meaning(entry: Spec) -> dict[str, object]:
    """An entry without the keys that change no action."""
    remarks = ("label", "why", "independent")
    return {key: value for key, value in entry.to_dict().items() if key not in remarks}
