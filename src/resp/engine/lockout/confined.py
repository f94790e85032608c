"""Prove that every possible applicant in a region is fixed.

What anyone in a region can reach is again a product over the blocks. So a region is like one row
with more options, and the bounds that prove a row fixed prove a region confined.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from resp.actions.constraints import AtMost, Link
from resp.arrays import Array
from resp.engine.best import best
from resp.engine.blocks.block import Block, find_blocks
from resp.engine.goals import NoneApproved
from resp.engine.lockout.conditions import Boxes
from resp.engine.lockout.domain import Domain
from resp.engine.lockout.menus import Menus
from resp.engine.lockout.offers import Offers
from resp.engine.lockout.starts import Starts, list_starts
from resp.engine.options.options import Options
from resp.engine.options.terms import Margins, Term, margins_of
from resp.engine.problem.problem import Problem
from resp.engine.problem.sight import Look
from resp.models import LinearModel

MOST_BRANCHES = 500  # for one proof: a region that needs more is given up for a smaller one
NODES_A_FEATURE = 10  # laying out some regions' options takes about as long as these


class _RegionOptions(Options):
    """Each row is a region. It has no start and no blocks of its own, only its margins."""

    def __init__(self, problem: Problem, margins: Margins) -> None:
        self.problem = problem
        self.start = margins.values
        self.lots = []
        self.margins = margins


class Prover:
    """``problem`` holds the valid rows, with every feature free.

    It counts its work in ``nodes``. Once that reaches its ``limit``, it proves nothing more.
    """

    def __init__(self, domain: Domain, problem: Problem) -> None:
        self._menus = Menus(domain, problem)
        self.nodes = 0.0
        self.limit = np.inf
        self.domain = domain
        self.problem = problem
        self.model = self._menus.model
        for name in problem.applicants.derived:
            (profile,) = self.model.profiles([domain.names.index(name)]).values()
            domain.cuts |= {name: profile.cuts} if profile else {}
        self._constant: Array | None = None  # of a weighted sum whose parts are independent
        if (
            isinstance(linear := self.model.structure, LinearModel)
            and not problem.applicants.derived
        ):
            nothing = np.zeros((1, len(linear.weights)))
            self._constant = linear.margin(nothing) + linear.tolerance(nothing)

    @cached_property
    def _parts(self) -> list[Starts | Offers]:
        """Built for the first proof: where no row is a possible applicant, a menu may be empty."""
        domain = self.domain
        menus = self._menus
        parts: list[Starts | Offers] = []
        unlisted: list[Block] = []
        # A limit on the number of changes would make one block of all, too large to list.
        rules = [rule for rule in domain.actions.constraints if not isinstance(rule, AtMost)]
        for free in find_blocks(domain.free, rules):
            features = {name: domain.actions.features[name] for name in free.features}
            block = Block(features, free.constraints, free.columns)
            if block.constraints and (starts := list_starts(block, menus)):
                parts.append(starts)
            else:
                unlisted.append(block)
        if unlisted:
            parts.append(Offers(_joined(unlisted), menus))
        return parts

    def proves(self, boxes: Boxes) -> Array:
        """For each region, whether bounds show that no point that it reaches is approved."""
        if self.nodes >= self.limit:
            return np.zeros(len(boxes.low), dtype=bool)
        self.nodes += len(boxes.low)
        if self._constant is not None:
            self.nodes += len(self.domain.names)
            with np.errstate(invalid="ignore"):  # a failed knock-out beside no list proves nothing
                most = sum(part.most_added(boxes) for part in self._parts)
            return np.asarray(self._constant + most < 0)

        terms = [term for part in self._parts for term in part.terms(boxes)]
        margins = self._margins(boxes, terms)
        has_every_list = np.all([term.lists.list_of >= 0 for term in terms], axis=0)
        margins.rough[~has_every_list] = 0
        goal = NoneApproved(min(self.problem.budget.nodes, MOST_BRANCHES))
        is_proven = best(_RegionOptions(self.problem, margins), goal).is_proven
        self.nodes += goal.opened + NODES_A_FEATURE * len(self.domain.names)
        return is_proven

    def _margins(self, boxes: Boxes, terms: list[Term]) -> Margins:
        """The terms hold all that the model sees, so they start from nothing."""
        size = len(boxes.low)
        model = self.model
        unfrozen = replace(self.problem.applicants, frozen=np.zeros((1, boxes.low.shape[1]), bool))
        nothing = Look(
            np.zeros((size, len(model.source))), np.zeros((size, len(model.ruled)), bool)
        )
        margins = margins_of(model, unfrozen, np.zeros(size, int), 0 * boxes.low, nothing, terms)
        return margins._replace(goes_missing=margins.goes_missing | [*self.domain.has_codes, False])


def _joined(blocks: list[Block]) -> Block:
    """As one block, with only the links among their constraints."""
    features = {name: each for block in blocks for name, each in block.features.items()}
    links = [rule for block in blocks for rule in block.constraints if isinstance(rule, Link)]
    return Block(features, links, np.concatenate([block.columns for block in blocks]))
