"""The sum of the trees on each piece of many lines."""

import numpy as np

from resp.arrays import Array
from resp.compiled import entry_point
from resp.models.ranked_trees import Nodes


@entry_point
def sums_along(
    nodes: Nodes, values: Array, ranks: Array, place: Array, looks: Array, edges: Array
) -> Array:
    """Line ``i`` starts at ``ranks[i]``, and has the pieces from ``edges[i]`` to the next edge.

    An input that moves has a ``place`` among the ``looks`` of each piece. A run of pieces goes down
    a tree together, until a split parts it.
    """
    sums = np.zeros(len(looks))
    waiting = np.empty((len(looks) + 1, 2), np.int64)
    for root in nodes.roots:
        for line in range(len(ranks)):
            first = edges[line]
            waiting[0, 0] = root
            waiting[0, 1] = edges[line + 1]
            n_waiting = int(first < edges[line + 1])
            while n_waiting:
                n_waiting -= 1
                node = np.uint32(waiting[n_waiting, 0])
                past = waiting[n_waiting, 1]
                while nodes.left[node] >= 0:
                    input_ = np.uint32(nodes.input[node])
                    rank = nodes.rank[node]
                    goes_left = ranks[line, input_] <= rank
                    at = place[input_]
                    if at >= 0:
                        goes_left = looks[first, at] <= rank
                        end = first + 1
                        while end < past and (looks[end, at] <= rank) == goes_left:
                            end += 1
                        waiting[n_waiting, 0] = node
                        waiting[n_waiting, 1] = past
                        n_waiting = n_waiting + (end < past)
                        past = end
                    node = np.uint32(nodes.left[node] if goes_left else nodes.right[node])
                for piece in range(first, past):
                    sums[piece] += values[node]
                first = past
    return sums
