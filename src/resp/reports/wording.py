"""The lender's own words: the letter's frame, a sentence for each factor, and the reason codes."""

import copy
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import StrictBool, StrictInt, StrictStr

from resp.actions.spec import Spec
from resp.actions.toml_file import read_toml
from resp.errors import DataError, RespError, did_you_mean

# The frame may hold {id}, {today} and the names of columns.
FRAME = {
    "creditor": "",
    "recipient": "",
    "date": "{today}",
    "reference": "Application {id}",
    "title": "Our decision on your application",
    "decision": "We are sorry to tell you that we have denied your application.",
    "closing": "",
    "statutory": "",
}
# A sentence may hold the placeholders that it has here.
SENTENCES = {
    "reasons": "Principal reasons for the decision",
    "no_reasons": "(To be completed after review.)",
    "too_high": "This is above our limit of {value}.",
    "too_low": "This is below our minimum of {value}.",
    "ruled_out": "This by itself rules out approval.",
    "changes": "What could change the outcome",
    "any_one": "Any one of these options could be enough by itself.",
    "option": "Option {number}",
    "together": "All of these together:",
    "no_changes": "We have not identified a change that would alter this outcome.",
    "no_margin": "We have not identified a change that would reliably alter this outcome.",
    "denied_again": "A larger change may not have the same effect.",
    "no_promise": "This is not a promise of approval, and assumes that nothing else changes. "
    "A new application would be assessed afresh.",
    "to_number": "{label}: from {current} to {suggested}",
    "up_by": "{label}: up by {change}, to {suggested}",
    "down_by": "{label}: down by {change}, to {suggested}",
    "to_level": '{label}: change to "{suggested}" (now "{current}")',
    "follows": "{label} would then be {suggested}.",
    "about": "about {value}",
    "missing": "missing from our records",
    "undefined": "impossible to work out",
    "lacks": "impossible to work out, as our records lack {label}",
    "special": "recorded only as a special code ({value})",
    "yes": "yes",
    "no": "no",
    "none": "none",
}
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def placeholders(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


def fill(template: str, words: Mapping[str, str]) -> str:
    text, rest = _pieces(template)
    for name, after in rest:
        text += words.get(name, f"{{{name}}}") + after
    return text


@lru_cache(maxsize=1024)  # every letter fills the same few templates
def _pieces(template: str) -> tuple[str, list[tuple[str, str]]]:
    """The opening text, and each placeholder with the text after it."""
    text, *rest = _PLACEHOLDER.split(template)
    return text, list(zip(rest[::2], rest[1::2], strict=True))


def check_placeholders(place: str, template: str, known: Collection[str]) -> None:
    for name in placeholders(template):
        if name not in known:
            raise DataError(
                f"The wording for {place!r} has {{{name}}}.{did_you_mean(name, known)} "
                f"It may use: {', '.join(map(str, known))}."
            )


def check_names(argument: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise DataError(
                f"{argument} has {name!r}, which is none of {list(known)}."
                f"{did_you_mean(name, known)}"
            )


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except RespError as error:
        raise DataError(f"{place}: {error}") from None


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


Names = Annotated[tuple[StrictStr, ...], pydantic.BeforeValidator(_as_list)]
Texts = dict[StrictStr, StrictStr]


class FactorWording(Spec):
    """The words for one feature, or for one group of columns."""

    label: StrictStr | None = None
    reason: StrictStr | None = None
    reasons: Texts = {}
    change: StrictStr | None = None
    changes: Texts = {}
    changes_from: Texts = {}
    values: Texts = {}
    unit: Annotated[Names, pydantic.Field(max_length=2)] = ()
    decimals: Annotated[StrictInt, pydantic.Field(ge=0, le=12)] | None = None
    percent: StrictBool = False


class Wording(Spec):
    """What a lender's letters say. :doc:`/book/reference/wording-file` explains each key.

    Examples
    --------
    >>> from resp.reports import Wording
    >>> wording = Wording(
    ...     letter={"creditor": "Example Bank"},
    ...     factors={"savings": {"unit": "DM", "change": "Save another {change}."}},
    ...     sensitive=["age"],
    ... )
    >>> wording.factors["savings"].change
    'Save another {change}.'
    """

    format: Literal[1] = 1
    language: StrictStr = "en"
    decimal_mark: Literal[".", ","] = "."
    outcome: StrictStr | None = None
    automatic: Names = ()
    sensitive: Names = ()
    permitted: Names = ()
    letter: Texts = {}
    factors: dict[StrictStr, FactorWording] = {}
    groups: dict[StrictStr, Names] = {}
    codes: dict[StrictStr, Names] = {}

    def __init__(self, /, **keys: Any) -> None:
        if isinstance(keys.get("factors"), Mapping):
            keys["factors"] = {name: _factor(name, each) for name, each in keys["factors"].items()}
        with _blaming("The wording"):
            super().__init__(**keys)
        _check_sentences("letter", self.letter)

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str]) -> Self:
        """Read a wording file."""
        with _blaming(os.fspath(path)):
            if not (keys := read_toml(Path(path))):
                raise DataError("the file is empty, so the letters would lack your frame.")
            return cls(**keys)


def _factor(name: str, keys: Any) -> FactorWording:
    if isinstance(keys, FactorWording):
        return keys
    with _blaming(f"Factor {name!r}"):
        factor = FactorWording(**(keys if isinstance(keys, Mapping) else {"reason": keys}))
    for template in (factor.reason or "", *factor.reasons.values()):
        check_placeholders(name, template, ["value"])
    return factor


def _check_sentences(argument: str, sentences: Mapping[str, str]) -> None:
    check_names(argument, sentences, FRAME | SENTENCES)
    for key, template in sentences.items():
        if known := placeholders(SENTENCES.get(key, "")):
            check_placeholders(key, template, known)


def with_arguments(
    wording: Wording | Mapping[str, str] | None,
    groups: Mapping[str, Sequence[str]] | None = None,
    change_wording: Mapping[str, str] | None = None,
    sentences: Mapping[str, str] | None = None,
    automatic: Collection[str] = (),
    sensitive: Collection[str] = (),
) -> Wording:
    """One wording from all the arguments of ``draft_notices`` that say a part of it."""
    if not isinstance(wording, Wording | Mapping | None):
        raise DataError(
            f"wording is a {type(wording).__name__}. Give a dictionary, or read a file with "
            "resp.reports.Wording.from_toml."
        )
    base, reasons = (wording, {}) if isinstance(wording, Wording) else (Wording(), wording or {})
    factors = copy.deepcopy(base.factors)  # drafts are remembered by their wording
    for key, templates in (("reason", reasons), ("change", change_wording or {})):
        for name, template in templates.items():
            if not isinstance(template, str):
                raise DataError(f"The wording for {name!r} must be text, not {template!r}.")
            factors[name] = factors.get(name, FactorWording()).model_copy(update={key: template})
    _check_sentences("sentences", sentences or {})
    return base.model_copy(
        update={
            "factors": factors,
            "letter": base.letter | dict(sentences or {}),
            "groups": base.groups
            | {name: tuple(_as_list(each)) for name, each in (groups or {}).items()},
            "automatic": (*base.automatic, *_as_list(automatic)),
            "sensitive": (*base.sensitive, *_as_list(sensitive)),
        }
    )
