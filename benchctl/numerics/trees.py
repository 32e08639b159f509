"""Walk the trees of `model.trees.Trees`, compiled."""

import numpy as np

from benchctl.base.arrays import Array
from benchctl.numerics.compiled import jit_bare


@jit_bare
def add_leaves(
    cells: Array,
    roots: Array,
    feature: Array,
    threshold: Array,
    gap_goes_left: Array,
    children: Array,
    bounds: Array,
    members: Array,
    leaves: Array,
    scores: Array,
) -> None:
    for tree in range(len(roots)):
        score = tree % scores.shape[1]
        for i in range(len(cells)):
            node = roots[tree]
            while node >= 0:
                value = cells[i, feature[node]]
                goes_left = gap_goes_left[node] if np.isnan(value) else value <= threshold[node]
                for member in range(bounds[node], bounds[node + 1]):
                    goes_left |= value == members[member]
                node = children[node, 1 - goes_left]
            scores[i, score] += leaves[~node]
