"""Hold a sum of decision trees in plain arrays."""

from dataclasses import dataclass

import numpy as np

from benchctl.base.arrays import Array, Matrix
from benchctl.base.timing import untimed
from benchctl.model.layout import Layout
from benchctl.numerics.matrices import dense, row_blocks
from benchctl.numerics.threads import block_threads, map_blocks


@dataclass(frozen=True)
class Trees:
    """All trees' nodes are numbered together, and so are their leaves. A child ~n is leaf n.

    A row goes left if its value is at most the node's threshold, or is one of its members. A node
    on categories has members, and the threshold -1. A gap goes where `gap_goes_left` says.
    """

    layout: Layout | None  # which turns prepared rows into the cells that the trees read
    columns: Array  # of those cells, the ones that some node reads
    n_scores: int  # 1 for two classes. Tree t adds to the score t % n_scores.
    roots: Array
    feature: Array  # each node's place in `columns`
    threshold: Array
    gap_goes_left: Array
    children: Array  # (nodes, 2): left and right; a node's children come after it
    bounds: Array  # node n's members are members[bounds[n] : bounds[n + 1]]
    members: Array
    leaves: Array

    def __post_init__(self) -> None:
        """Check every index.

        The compiled walk trusts every index, and a stored model may have been edited.
        """
        n_nodes, targets = len(self.feature), np.append(self.roots, self.children)
        is_sound = (
            self.children.shape == (n_nodes, 2)
            and len(self.threshold) == len(self.gap_goes_left) == len(self.bounds) - 1 == n_nodes
            and np.all((-len(self.leaves) <= targets) & (targets < n_nodes))
            and np.all((self.children < 0) | (self.children > np.arange(n_nodes)[:, None]))
            and np.all((self.feature >= 0) & (self.feature < len(self.columns)))
            and np.all((self.bounds >= 0) & (self.bounds <= len(self.members)))
        )
        if not (is_sound and self.n_scores > 0):
            raise ValueError("its trees do not hold together")

    def __call__(self, X: Matrix) -> Array:
        with untimed():
            from benchctl.numerics.trees import add_leaves

        nodes = (self.feature, self.threshold, self.gap_goes_left, self.children, self.bounds)
        scores = np.zeros((X.shape[0], self.n_scores))

        def fill(part: slice) -> None:
            cells = (self.layout(X[part]) if self.layout else X[part])[:, self.columns]
            cells = np.ascontiguousarray(dense(cells))
            add_leaves(cells, self.roots, *nodes, self.members, self.leaves, scores[part])

        with block_threads():
            list(map_blocks(fill, row_blocks(len(scores), len(self.columns) + 1, 2**17)))
        return scores if self.n_scores > 1 else scores[:, 0]
