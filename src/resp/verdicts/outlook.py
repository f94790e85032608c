"""Work out what each row can do, and how a model that was read sees each option."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, OwnSteps, Rows, laid_end_to_end
from resp.blocks.choices import Choices, Options, Part, independent_options, listed_options
from resp.blocks.states import States
from resp.problem.problem import Problem
from resp.problem.read_model import ReadModel
from resp.reach.listing import Method, list_points

MOST_LISTED = 4_096  # points of one block, where the model's structure makes more needless
MOST_ROWS_AT_ONCE = 256
MOST_STATES_KEPT = 20_000


class Encoded(NamedTuple):
    """The model's inputs that one list of options moves, and their values under each option."""

    inputs: Array
    values: Array


class Outlook(NamedTuple):
    """One row's choices, with the model's inputs. A black box has no inputs that we know of."""

    choices: Choices
    inputs_at_start: Array
    encoded: list[Encoded]  # for each list of options


class _Block(NamedTuple):
    """What is worked out once for each state of a block."""

    part: Part
    options: list[Options]
    encoded: list[Encoded]


class _Fresh(NamedTuple):
    """A block's state that is yet to be encoded, with any one row that has it."""

    row: int
    part: Part
    options: list[Options]


_Key = tuple[int, bytes]  # a block's rules, and a state's values


def outlooks(problem: Problem, near: float | None = None) -> Iterator[dict[int, Outlook]]:
    """Each row's outlook, by row, for as many rows at a time as memory allows.

    With ``near``, the choices keep to the steps of ``States.near``, so they prove nothing.
    """
    known: dict[_Key, _Block] = {}
    size = 0
    for rows, chunk in problem.chunks(_rows_at_once(problem)):
        if size > problem.budget.memory_mb * 2**20 or len(known) > MOST_STATES_KEPT:
            known, size = {}, 0
        keys, fresh = _blocks(chunk, known, near)
        known |= fresh
        size += sum(options.new.nbytes for block in fresh.values() for options in block.options)
        yield _assembled(chunk, rows, [[known[key] for key in row_keys] for row_keys in keys])


def _rows_at_once(problem: Problem) -> int:
    """How many rows' options fit the memory budget, with the model's inputs for each."""
    numbers, budget = 1.0, problem.budget
    for block in problem.applicants.blocks:
        counts = [problem.settings.most_steps(block.features[name]) + 1 for name in block.mutable]
        numbers += 3 * max(min(math.prod(counts), MOST_LISTED) * len(counts), sum(counts))
    return int(np.clip(budget.memory_mb * 2**20 / (8 * numbers), 1, MOST_ROWS_AT_ONCE))


def _blocks(
    problem: Problem, known: dict[_Key, _Block], near: float | None
) -> tuple[list[list[_Key]], dict[_Key, _Block]]:
    """For each row, the keys of its blocks; and those blocks that are not yet known."""
    keys_by_row: list[list[_Key]] = [[] for _ in range(len(problem))]
    fresh: dict[_Key, _Fresh] = {}
    for states, rows, state in problem.applicants.states():
        states = states.near(near) if near else states
        keys = [(id(states.rules), start.tobytes()) for start in states.start]
        a_row_in = dict(zip(state.tolist(), rows.tolist(), strict=True))
        for row, its_state in zip(rows.tolist(), state.tolist(), strict=True):
            keys_by_row[row].append(keys[its_state])
        new = [number for number, key in enumerate(keys) if key not in known]
        for number, listed in zip(new, _listed(problem, states.take(new)), strict=True):
            part = Part(states.take([number]), listed)
            if listed is None:
                options = independent_options(part, problem.budget.steps)
            else:
                options = listed_options(part)
            fresh[keys[number]] = _Fresh(a_row_in[number], part, options)

    return keys_by_row, _encoded_blocks(problem, fresh)


def _listed(problem: Problem, states: States) -> list[OwnSteps | None]:
    narrow = np.flatnonzero((states.n_steps <= problem.budget.steps).all(axis=1)).tolist()
    method: Method = "mip" if problem.settings.method == "mip" else "grid"
    limits = problem.settings.limits._replace(points=MOST_LISTED)
    lists = list_points(states.take(narrow), method, limits) if narrow else []
    by_state = dict(zip(narrow, lists, strict=True))
    return [by_state.get(state) for state in range(len(states))]


def _encoded_blocks(problem: Problem, fresh: dict[_Key, _Fresh]) -> dict[_Key, _Block]:
    """Put the options through the model's preprocessing, a batch of points at a time."""
    encoded: dict[_Key, list[Encoded]] = {key: [] for key in fresh}
    if isinstance(model := problem.model, ReadModel):
        lists = [(key, options) for key, block in fresh.items() for options in block.options]
        batch_of = np.cumsum([len(options.new) for _, options in lists]) // problem.batch_size
        for batch in np.unique(batch_of):
            keys, some = zip(*(lists[at] for at in np.flatnonzero(batch_of == batch)), strict=True)
            found = _encode(problem, model, [fresh[key].row for key in keys], some)
            for key, each in zip(keys, found, strict=True):
                encoded[key].append(each)
    return {key: _Block(block.part, block.options, encoded[key]) for key, block in fresh.items()}


def _encode(
    problem: Problem, model: ReadModel, row_of_list: list[int], lists: Sequence[Options]
) -> list[Encoded]:
    sizes = np.array([len(options.new) for options in lists])
    rows, spans = np.repeat(row_of_list, sizes), laid_end_to_end(sizes)
    points = problem.applicants.points(rows)
    for options, span in zip(lists, spans, strict=True):
        points[span[:, None], options.columns] = options.new
    values = model.encode(problem.applicants, rows, points)
    moved = [np.flatnonzero((model.source[:, None] == each.columns).any(axis=1)) for each in lists]
    return [
        Encoded(inputs, values[span[:, None], inputs])
        for inputs, span in zip(moved, spans, strict=True)
    ]


def _assembled(chunk: Problem, rows: Rows, blocks_by_row: list[list[_Block]]) -> dict[int, Outlook]:
    applicants, model, starts = chunk.applicants, chunk.model, chunk.applicants.values
    if isinstance(model, ReadModel):
        inputs = model.encode(applicants, np.arange(len(rows)), starts)
    else:
        inputs = starts[:, :0]
    found = {}
    for row, start, seen, blocks in zip(rows.tolist(), starts, inputs, blocks_by_row, strict=True):
        options = [each for block in blocks for each in block.options]
        choices = Choices(row, start, [block.part for block in blocks], options)
        found[row] = Outlook(choices, seen, [each for block in blocks for each in block.encoded])
    return found
