"""Responsiveness scores: list each feature's actions, ask the model, and count."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resp.arrays import Array, Points
from resp.engine.problem.problem import Problem
from resp.engine.scores.counterfactuals import cheapest_approved
from resp.engine.scores.row_actions import Decided, decided_actions


@dataclass(frozen=True)
class Scored:
    """For each row and feature: the ``actions``, those ``approved``, and the count's ``basis``."""

    actions: Array
    approved: Array
    basis: Array
    may_miss: Array  # for each row, as in ``Listing``
    counterfactuals: Points  # an approved point for each row, or the row itself if there is none

    def __len__(self) -> int:
        return len(self.actions)

    @classmethod
    def joined(cls, parts: list["Scored"]) -> "Scored":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def scores(self) -> Array:
        return self.approved / np.where(self.actions > 0, self.actions, 1)


def score(problem: Problem) -> Iterator[Scored]:
    """Score the rows in order, some at a time."""
    for _, chunk, listing, decided in decided_actions(problem):
        actions, approved = count(decided, listing.basis.shape)
        points = cheapest_approved(chunk.applicants, decided)
        yield Scored(actions + listing.ruled_out, approved, listing.basis, listing.may_miss, points)


def count(decided: list[Decided], shape: tuple[int, ...]) -> tuple[Array, Array]:
    """For each row and feature, its actions and its approved actions."""
    actions, approved = np.zeros((2, shape[0] * shape[1]))
    for group in decided:
        cell = group.actions.row * shape[1] + group.actions.column
        np.add.at(actions, cell, group.actions.weight)
        np.add.at(approved, cell, group.actions.weight * group.approved)
    return actions.reshape(shape), approved.reshape(shape)
