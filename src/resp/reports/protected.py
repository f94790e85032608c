"""Names that say age, sex, marital status or another trait that the law may protect."""

import re

_PROTECTED = re.compile(
    r"\b(age[ds]?|years old|elderly|senior|retired|born|birth\w*|dob|yob"
    r"|sex\w*|gender|(fe)?male|(wo)?m[ae]n|pregnan\w*|maternity"
    r"|marital\w*|(un)?married|marriage|single|divorced?|separated|widow\w*|spous\w*"
    r"|(civil|family|familial|personal) status"
    r"|race|racial|ethnic\w*|colou?r|hispanic|latin[oa]|religio\w*|faith|creed"
    r"|nationality|national origin|country of origin|foreign\w*|citizen\w*|(im)?migra\w*"
    r"|disab\w*|handicap\w*|veteran|public assistance|welfare)\b"
)
# Words end at a sign or a digit, and where a capital follows a small letter or starts a word.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def sounds_protected(name: object) -> bool:
    """Whether one of a name's English words does.

    >>> [sounds_protected(name) for name in ("ApplicantAge", "IS_MARRIED", "mortgage")]
    [True, True, False]
    """
    return bool(_PROTECTED.search(" ".join(_WORD.findall(str(name))).lower()))
