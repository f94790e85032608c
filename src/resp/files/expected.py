"""What an action set and a fitted model expect each column of a file to hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from resp.actions import ActionSet
from resp.errors import ActionSetError
from resp.files.words import quoted
from resp.models.parts import encoded_levels, input_columns


@dataclass(frozen=True)
class Expected:
    """A column's type, if it is known, and its levels, if it has any."""

    kind: str | None = None
    levels: Sequence[Any] = ()

    @property
    def is_number(self) -> bool:
        return not self.levels


def expectations(actions: ActionSet | None, model: Any) -> dict[str, Expected]:
    """The columns that a file must have."""
    names = input_columns(model, list(actions.features if actions else ())) or []
    encoded = dict(encoded_levels(model, names))
    expected = {name: Expected(levels=encoded.get(name, ())) for name in names}
    for name, feature in actions.features.items() if actions else ():
        levels = list(getattr(feature, "levels", ()))
        known = encoded.get(name, [])
        is_text = bool(known) and all(isinstance(level, str | None) for level in known)
        # An encoder that ignores unknown levels would accept the mismatch without a word.
        if is_text and not levels:
            raise ActionSetError(
                f"The action set says that {name!r} is {feature.type}, but the model was fitted "
                f'on the text {quoted(known)}. Give it type = "category" and those values.'
            )
        if known and levels and not set(known) & set(levels):
            raise ActionSetError(
                f"The action set gives {name!r} the values {quoted(levels)}, but the model was "
                f"fitted on {quoted(known)}. Use the model's spelling."
            )
        levels += [level for level in known if level not in levels] if levels else []
        expected[name] = Expected(feature.type, levels)
    return expected
