"""Bytes to text, for tables, action sets and wording files alike."""

import codecs

from resp.errors import DataError, warn

ENCODINGS = ["utf-8", "windows-1252"]


def decode(data: bytes, name: str, encoding: str | None = None) -> str:
    """Without an ``encoding``: UTF-16 by its byte-order mark, UTF-8, or else Windows-1252."""
    from bs4 import UnicodeDammit  # it is slow to load

    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except LookupError:
            raise DataError(f"{encoding!r} is not an encoding. Try 'utf-8' or 'cp1252'.") from None
        except UnicodeError as error:
            raise DataError(f"{name} is not {encoding} text ({error}).") from None
    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16):
        return ""
    read = UnicodeDammit(data, user_encodings=ENCODINGS)
    text = read.unicode_markup or ""
    marked = read.detector.sniffed_encoding
    is_guess = read.original_encoding not in ([marked] if marked else ENCODINGS)
    remedy = "Save it as UTF-8. For a table, you can also name its encoding (--encoding)."
    if is_guess or read.contains_replacement_characters:
        raise DataError(f"{name} is not UTF-8, UTF-16 or Windows-1252 text. {remedy}")
    if "\0" in text:
        raise DataError(f"{name} holds NUL bytes, as UTF-16 without its mark does. {remedy}")
    if read.original_encoding == "windows-1252":
        warn(f"{name} was read as Windows-1252. Do its letters come out wrong? {remedy}")
    return text
