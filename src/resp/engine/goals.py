"""How the search for a verdict can end. The third way is ``Found``, which needs the model."""

from typing import NamedTuple

from resp.engine.problem.asking import Found


class Proved(NamedTuple):
    """No reachable point is approved."""

    evidence: str


class Unknown(NamedTuple):
    """Neither a point nor a proof. The evidence says what was tried, and what would settle it."""

    evidence: str


Outcome = Found | Proved | Unknown

# A bound's best point may break a rule between independent options, or be one of too many ties.
TOO_LOOSE = Unknown("Bounds on the model's output did not settle it.")
