"""Names that say age, sex, marital status or another trait that the law may protect."""

import re

# Whole words, perhaps glued to one that says whose it is, or in which form: custage, racecode.
_WHOLE = (
    "age[ds]?|years old|elderly|senior|retired|born|dob|yob|sex|male|(wo)?m[ae]n"
    "|single|separated|mar(ital)? status|(civil|family|familial|personal) status"
    "|race|colou?r|latin[oa]|faith|creed|origin|native|public assistance|welfare"
)
_PARTS = (
    "birth|gender|female|sexual|pregnan|maternity|marital|marri|divorce|widow|spous|racial|ethnic"
    "|hispanic|religio|nationality|foreign|citizen|migra|disab|handicap|veteran"
)
_PROTECTED = re.compile(
    rf"\b(cust|customer|applicant|borrower|client|is)?({_WHOLE})(group|band|bin|range|code|cat)?\b"
    rf"|{_PARTS}"
)
# Words end at a sign or a digit, and where a capital follows a small letter or starts a word.
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def sounds_protected(name: object) -> bool:
    """Whether one of a name's English words does.

    >>> [sounds_protected(name) for name in ("ApplicantAge", "IS_MARRIED", "mortgage")]
    [True, True, False]
    """
    return bool(_PROTECTED.search(" ".join(_WORD.findall(str(name))).lower()))
