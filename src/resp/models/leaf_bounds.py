"""The compiled loop that bounds a sum of trees over many boxes."""

import numpy as np

from resp.arrays import Array
from resp.compiled import entry_point


@entry_point
def leaf_bounds(
    roots: Array,
    column: Array,
    threshold: Array,
    left: Array,
    right: Array,
    value: Array,
    low: Array,
    high: Array,
) -> Array:
    """For each box, the sum of the least leaves that it reaches, and that of the greatest."""
    sums = np.zeros((2, len(low)))
    waiting = np.empty(len(left), dtype=np.int64)
    for root in roots:
        for box in range(len(low)):
            least = np.inf
            most = -np.inf
            n_waiting = 0
            node = root
            while True:
                if left[node] < 0:
                    least = min(least, value[node])
                    most = max(most, value[node])
                    if not n_waiting:
                        break
                    n_waiting -= 1
                    node = waiting[n_waiting]
                elif low[box, column[node]] > threshold[node]:
                    node = right[node]
                else:
                    if high[box, column[node]] > threshold[node]:
                        waiting[n_waiting] = right[node]
                        n_waiting += 1
                    node = left[node]
            sums[0, box] += least
            sums[1, box] += most
    return sums
