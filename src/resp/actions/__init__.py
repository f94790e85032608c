"""What can a person change? Action sets, as the user writes them."""

from resp.actions.action_set import ActionSet
from resp.actions.constraints import AtMost, IfThen, Linear, Link, OneHot, Thermometer, Transitions
from resp.actions.features import Binary, Category, Derived, Integer, Ordinal, Real
from resp.actions.formulation import Formulation

__all__ = [
    "ActionSet",
    "AtMost",
    "Binary",
    "Category",
    "Derived",
    "Formulation",
    "IfThen",
    "Integer",
    "Linear",
    "Link",
    "OneHot",
    "Ordinal",
    "Real",
    "Thermometer",
    "Transitions",
]
