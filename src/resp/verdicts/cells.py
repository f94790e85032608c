"""Make a row's options finite for trees: between two splits, one value stands for all."""

from typing import NamedTuple

import numpy as np

from resp.arrays import Array, distinct
from resp.blocks.choices import Choices, Options, change_range, values_after
from resp.precision import snap
from resp.problem.read_model import ReadModel
from resp.verdicts.outlook import Outlook


class Cells(NamedTuple):
    """Choices in which each range has one option in every cell. The lists follow the options."""

    choices: Choices
    axes: list[Array]  # those of the leaves' boxes that a list moves
    ranks: list[Array]  # on those axes, under each option
    edges: list[Array | None]  # of a range: the raw values at which its cells end


def split_into_cells(model: ReadModel, outlook: Outlook, low: Array, high: Array) -> Cells:
    """``low`` and ``high`` are the boxes of the leaves that the row might reach."""
    lists, every_axes, every_ranks = [], [], []
    every_edges: list[Array | None] = []
    for options, (inputs, ranks) in zip(outlook.choices.options, outlook.encoded, strict=True):
        axes, edges = np.searchsorted(model.trees.axes, inputs), None
        if options.is_range:
            cuts = [model.cuts(input_) for input_ in inputs]
            edges = _edges(cuts, ranks, low[:, axes], high[:, axes])
            values = _one_per_cell(options, edges)
            options = options._replace(new=values[:, None])
            by_input = np.array([np.searchsorted(raw, values) for raw in cuts], dtype=int)
            ranks = by_input.reshape(len(cuts), len(values)).T
        lists.append(options)
        every_axes.append(axes)
        every_ranks.append(ranks)
        every_edges.append(edges)
    return Cells(outlook.choices._replace(options=lists), every_axes, every_ranks, every_edges)


def _edges(cuts: list[Array], ranks: Array, low: Array, high: Array) -> Array:
    """The raw values within the range at which one of the leaves ends."""
    edges = [np.zeros(0)]
    for raw, reached, lows, highs in zip(cuts, ranks.T, low.T, high.T, strict=True):
        splits = np.unique(np.r_[lows - 1, highs])
        within = (splits >= reached.min()) & (splits < reached.max())
        edges.append(raw[splits[within]])
    return np.unique(np.concatenate(edges))


def _one_per_cell(options: Options, edges: Array) -> Array:
    """The start, and a value that can be reached from each cell, the nearest first."""
    state, (member,) = options.part.state, options.members
    start, low, high = options.new[:, 0]
    first, last, unit = change_range(state, member)
    inside = edges[(edges >= low) & (edges < high)]
    if unit:
        nearest = snap(inside - start, unit)  # on either side of its edge, so take both neighbours
        around_edges = (nearest[:, None] + [-unit, 0, unit]).ravel()
        values = np.r_[
            start, values_after(state, member, around_edges.clip(first, last)), low, high
        ]
    else:  # a cell's middle is safe from rounding; its upper edge is in it however thin it is
        ends = np.r_[low, inside, high]
        middles = values_after(state, member, (ends[:-1] + ends[1:]) / 2 - start)
        values = np.r_[start, middles, ends]
    first_in_cell, _ = distinct(np.atleast_2d(np.searchsorted(edges, values)))
    values = values[np.sort(first_in_cell)]
    return values[np.argsort(np.abs(values - start), kind="stable")]
