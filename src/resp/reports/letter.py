"""One applicant's letter. It is laid out once, and then shown as plain text or on a page."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import jinja2

from resp.reports.phrases import Option
from resp.reports.wording import fill

PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("resp.reports", "pages"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Block(NamedTuple):
    """A paragraph, or a list with what stands above and below it. ``kind`` sets its style."""

    kind: str
    text: str
    items: tuple[str, ...] = ()
    note: str = ""


Letter = tuple[Block, ...]


def today_in_words(language: str) -> str:
    """In any language but English, in the order of ISO 8601, which nobody can misread."""
    today = datetime.date.today()
    is_english = language.lower().partition("-")[0] == "en"
    return f"{today.day} {today:%B %Y}" if is_english else today.isoformat()


class Stationery:
    """What one lender's letters have in common. ``said`` is the text for each key."""

    def __init__(self, said: Mapping[str, str]) -> None:
        self._said = said
        self._above = self._frame("creditor", "recipient", "date", "reference", "title", "decision")
        self._below = self._frame("closing", "statutory")
        self._promise = Block("promise", said["no_promise"])

    def letter(
        self,
        fields: Mapping[str, str],
        reasons: Sequence[str],
        options: Sequence[Option],
        no_options: str,
    ) -> Letter:
        """``fields`` fill the frame's placeholders. ``no_options`` stands in for an empty list."""
        said = self._said
        blocks = [
            *_filled(self._above, fields),
            Block(
                "reasons", said["reasons"], tuple(reasons), "" if reasons else said["no_reasons"]
            ),
            *self._changes(options, no_options),
            *_filled(self._below, fields),
        ]
        return tuple([block for block in blocks if block.text or block.items or block.note])

    def _frame(self, *keys: str) -> list[Block]:
        return [Block(key, text) for key in keys if (text := self._said[key].strip())]

    def _changes(self, options: Sequence[Option], none: str) -> Iterator[Block]:
        said, several = self._said, len(options) > 1
        yield Block("changes", said["changes"], (), said["any_one"] * several if options else none)
        for number, option in enumerate(options, start=1):
            name = fill(said["option"], {"number": str(number)}) * several
            lead = ". ".join(filter(None, [name, said["together"] * (len(option.steps) > 1)]))
            yield Block("option", lead, option.steps, " ".join(option.notes))
        if options:
            yield self._promise


def _filled(frame: list[Block], fields: Mapping[str, str]) -> list[Block]:
    return [
        Block(block.kind, fill(block.text, fields).strip()) if "{" in block.text else block
        for block in frame
    ]


def plain_text(letter: Letter) -> str:
    """Without the reference, since the text stands in a table beside its row's id."""
    paragraphs = []
    for kind, text, items, note in letter:
        if kind == "reasons":
            items = tuple(f"{number}. {item}" for number, item in enumerate(items, start=1))
        elif items:
            items = tuple(f"- {item}" for item in items)
        if kind != "reference":
            paragraphs.append("\n".join(filter(None, [text, *items, note])))
    return "\n\n".join(paragraphs)
