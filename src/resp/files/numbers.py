"""Read numbers as people write them, with either decimal mark."""

import math
import re

DECIMAL_MARKS = ".,"

# Full-width characters, the typographic minus, and the spaces and apostrophes between thousands.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−\u00a0\u202f\u2009’", "-   '"
)
_PLAIN_DECIMAL = re.compile(r"-?\d{1,18}\.(?!\d{3}$)\d+", re.ASCII)  # the common case, for speed
_CURRENCY = re.compile(r"\s*([$€£¥₹])\s*")


class Percent(float):
    """A fraction that a spreadsheet shows as a percentage: 0.35 as 35%."""

    def __repr__(self) -> str:
        return f"{100 * self:.12g}%"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{thousands} '])\d{{3}}(?:(?P=gap)\d{{3}})*"
    if thousands == ",":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # lakhs and crores
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{decimal}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?P<fraction>[{decimal}]\d*)?(?P<power>[eE][+-]?\d+)?",
        re.ASCII,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def readings(text: str) -> dict[str, int | float]:
    """The value of ``text`` under each decimal mark that makes it a number.

    >>> readings("1.234,5"), readings("1,234"), readings("twelve")
    ({',': 1234.5}, {'.': 1234, ',': 1.234}, {})
    """
    if text.isascii() and text.isdigit() and len(text) < 19:
        return dict.fromkeys(DECIMAL_MARKS, int(text))
    if _PLAIN_DECIMAL.fullmatch(text):
        return {".": float(text)}
    text = text.translate(_PLAIN)
    if sign := _CURRENCY.search(text):
        before, after = text[: sign.start()], text[sign.end() :]
        if before in ("", "-", "(") or after in ("", ")"):
            text = before + after
    if text.startswith("(") and text.endswith(")"):  # as accountants write a negative
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]

    values: dict[str, int | float] = {}
    for mark, pattern in _PATTERNS.items():
        if parts := pattern.fullmatch(text):
            whole = parts["sign"] + (re.sub(r"\D", "", parts["whole"]) or "0")
            rest = (parts["fraction"] or "").replace(",", ".") + (parts["power"] or "")
            value = float(whole + rest) if rest or len(whole) > 18 else int(whole)
            if math.isfinite(value):
                values[mark] = value
    return values


def currency(text: str) -> str | None:
    sign = _CURRENCY.search(text)
    return sign[1] if sign else None


def looks_numeric(text: str) -> bool:
    return bool(readings(text))
