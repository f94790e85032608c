"""Work out what each row can do, and how a model that was read sees each option."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from resp.arrays import Array, OwnSteps, Rows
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
    """One row's choices. For a model that was read, also its inputs at the start and beyond."""

    choices: Choices
    start: Array
    encoded: list[Encoded]  # for each list of options


class _Block(NamedTuple):
    """What is worked out once for each state of a block."""

    part: Part
    options: list[Options]
    encoded: list[Encoded]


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
    fresh: dict[_Key, tuple[int, Part, list[Options]]] = {}
    for states, rows, state in problem.applicants.states():
        states = states.near(near) if near else states
        keys = [(id(states.rules), start.tobytes()) for start in states.start]
        for row, its_state in zip(rows.tolist(), state.tolist(), strict=True):
            keys_by_row[row].append(keys[its_state])
        new = [number for number, key in enumerate(keys) if key not in known]
        for number, listed in zip(new, _listed(problem, states.take(new)), strict=True):
            part = Part(states.take([number]), listed)
            if listed is None:
                options = independent_options(part, problem.budget.steps)
            else:
                options = listed_options(part)
            fresh[keys[number]] = rows[(state == number).argmax()], part, options

    encoded = _encode(problem, [(row, each) for row, _, lists in fresh.values() for each in lists])
    blocks = {
        key: _Block(part, options, list(itertools.islice(encoded, len(options))))
        for key, (_, part, options) in fresh.items()
    }
    return keys_by_row, blocks


def _listed(problem: Problem, states: States) -> list[OwnSteps | None]:
    narrow = np.flatnonzero((states.n_steps <= problem.budget.steps).all(axis=1)).tolist()
    method: Method = "mip" if problem.settings.method == "mip" else "grid"
    limits = problem.settings.limits._replace(points=MOST_LISTED)
    lists = list_points(states.take(narrow), method, limits) if narrow else []
    by_state = dict(zip(narrow, lists, strict=True))
    return [by_state.get(state) for state in range(len(states))]


def _encode(problem: Problem, lists: list[tuple[int, Options]]) -> Iterator[Encoded]:
    """Encode each list of options within one row that has it, many lists in a call."""
    if not isinstance(model := problem.model, ReadModel):
        return
    batch_of = np.cumsum([len(options.new) for _, options in lists]) // problem.batch_size
    for batch in np.unique(batch_of):
        some = [lists[at] for at in np.flatnonzero(batch_of == batch)]
        sizes = [len(options.new) for _, options in some]
        spans = [slice(end - size, end) for end, size in zip(np.cumsum(sizes), sizes, strict=True)]
        rows = np.repeat([row for row, _ in some], sizes)
        points = problem.applicants.points(rows)
        for (_, options), span in zip(some, spans, strict=True):
            points[span, options.columns] = options.new
        values = model.encode(problem.applicants, rows, points)
        for (_, options), span in zip(some, spans, strict=True):
            inputs = np.flatnonzero((model.source[:, None] == options.columns).any(axis=1))
            yield Encoded(inputs, values[span, inputs])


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
