"""Read the text of an action-set file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from resp.errors import ActionSetError, DataError, warn
from resp.text import decode

_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}\.000")  # ten, or ten thousand? `slips` has 10.500


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = decode(path.read_bytes(), path.name).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise ActionSetError(f"the file cannot be read ({error.strerror}).") from error
    except DataError as error:
        raise ActionSetError(str(error)) from None
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = " The file has a no-break space." if "\xa0" in text else ""
        shown = _line_at_fault(text, str(error))
        raise ActionSetError(f"this is not valid TOML. {error}.{hint}{shown}") from None
    _doubt_grouped_digits(text)
    return data


def _line_at_fault(text: str, message: str) -> str:
    """The line that the parser names, with a mark under the place."""
    if place := re.search(r"at line (\d+), column (\d+)", message):
        line = text.split("\n")[int(place[1]) - 1]
        column = int(place[2]) - 1
    else:  # the end of the document
        line = text.rstrip().rpartition("\n")[2]
        column = len(line)
    first = max(0, column - 80)
    shown = line[first : column + 40].replace("\t", " ")
    return f"\n    {shown}\n    {' ' * (column - first)}^"


class _Digits(str):
    """A float as the file spells it."""


def _doubt_grouped_digits(text: str) -> None:
    features = tomllib.loads(text, parse_float=_Digits).get("features")
    for name, keys in features.items() if isinstance(features, dict) else ():
        is_integer = isinstance(keys, dict) and keys.get("type") == "integer"
        for key, value in keys.items() if is_integer else ():
            if isinstance(value, _Digits) and _GROUPED.fullmatch(value):
                warn(
                    f"Feature {name!r}: {key} = {value} is read as {float(value):g}. "
                    f"For thousands, write {value.replace('.', '_')}; if not, {float(value):g}."
                )
