"""Trees on several predictors: random forests (Breiman 2001), and boosting (Friedman 2001).

Methods here need millions of trees on few rows, where a library's cost per tree is far above the
work in it. So each predictor is ranked once for all trees, and a tree is never stored: it predicts
while it grows. A cut lies midway between two values, and a node tries the square root of the
number of predictors, except in `best_cut`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from metabodesk.core.numerics.arrays import Floats, Ints, Mask
from metabodesk.core.numerics.parallel.blocks import BLOCK_CELLS, map_blocks
from metabodesk.core.numerics.parallel.compiled import kernel
from metabodesk.core.progress import UNWATCHED, Progress

LARGEST_LEAF = 5  # draws, in a regression tree of R's randomForest and ranger


@lru_cache(maxsize=32)
def bootstrap(points: int, trees: int, seed: int) -> Ints:
    """How often each tree draws each point, (trees, points)."""
    return np.random.default_rng(seed).multinomial(points, np.full(points, 1 / points), trees)


@dataclass(frozen=True, eq=False)
class Predictors:
    """What a batch of forests learns from. Both arrays are (forests, predictors, points)."""

    values: Floats
    ranks: Ints

    @classmethod
    def of(cls, values: Floats, progress: Progress = UNWATCHED) -> Predictors:
        forests, predictors, points = values.shape
        made = cls(np.empty(values.shape), np.empty(values.shape, np.int32))

        def rank(block: slice) -> None:
            made.values[:, block] = values[:, block]
            order = np.argsort(made.values[:, block])
            np.put_along_axis(made.ranks[:, block], order, np.arange(points), 2)

        map_blocks(rank, predictors, BLOCK_CELLS // (forests * points), progress)
        return made

    def regress(self, y: Floats, draws: Ints, at: Floats, chance: Floats) -> Floats:
        """Each forest's predictions, (forests, queries), of its row of y, (forests, points).

        `at` is (forests, predictors, queries). `chance` holds uniform numbers, which pick the
        predictors that each node tries.
        """
        sums, _ = self._grown(y[:, None], draws, at, chance, LARGEST_LEAF)
        return sums[:, 0, 0] / len(draws)

    def vote(
        self, members: Floats, weights: Floats, at: Floats, chance: Floats, leaf: int = 0
    ) -> tuple[Floats, Floats]:
        """For a single forest, each tree's votes (trees, queries, classes) and each predictor's
        decrease in Gini impurity, which is the variance of the indicators `members`. A single
        column is a quantity."""
        is_pair = members.shape[1] == 2  # then one indicator says it all
        votes, gains = self._grown(
            members.T[None, is_pair:], weights, at, chance, leaf, sets=len(weights)
        )
        votes = np.hstack([1 - votes[0], votes[0]]) if is_pair else votes[0]
        return votes.mT, gains[0]

    def newton_step(
        self, slope: Floats, curvature: Floats, at: Floats, chance: Floats, depth: int
    ) -> tuple[Floats, Floats]:
        """One shallow tree against a loss with these derivatives at each point: its value at each
        query, and each predictor's gain. A leaf holds minus its slopes over its curvatures."""
        step = -slope / curvature
        values, gains = self._grown(step[None, None], curvature[None], at, chance, depth=depth)
        return values[0, 0, 0], gains[0]

    def best_cut(
        self, members: Floats, weights: Floats, at: Floats, chance: Floats, lightest: float
    ) -> tuple[int, float, Mask]:
        """Among all predictors, the one that most lowers the Gini impurity of the points that have
        weight, leaving `lightest` or more on each side. Also that gain, which is 0 where there is
        no cut, and the queries up to the cut. `chance` breaks ties."""
        y = members.T[None, members.shape[1] == 2 :]
        shares, gains = self._grown(
            y, weights[None], at, chance, depth=1, tried=at.shape[1], lightest=lightest
        )
        best = int(gains[0].argmax())
        is_low = (shares[0, 0] == shares[0, 0][:, [at[0, best].argmin()]]).all(0)
        return best, float(gains[0, best]), is_low

    def _grown(
        self,
        y: Floats,
        weights: Floats | Ints,
        at: Floats,
        chance: Floats,
        leaf: int = 0,
        depth: int | None = None,
        sets: int = 1,
        tried: int = 0,
        lightest: float = 0.0,
    ) -> tuple[Floats, Floats]:
        y, drawn, at = (np.ascontiguousarray(part, float) for part in (y, weights, at))
        limits = leaf, depth or y.shape[2], tried or int(np.sqrt(at.shape[1])), float(lightest)
        return _grow(self.values, self.ranks, y, drawn, at, chance, *limits, sets)


@kernel
def _grow(
    x: Floats, ranks: Ints, y: Floats, weights: Floats, at: Floats, chance: Floats,
    largest_leaf: int, deepest: int, tried: int, lightest: float, sets: int,
) -> tuple[Floats, Floats]:  # fmt: skip
    """y is (forests, responses, points), and the trees are dealt into `sets`.

    Returns each set's summed predictions, (forests, sets, responses, queries), and each
    predictor's decrease in the sum of squares, in the nodes that a query passed.
    """
    forests, predictors, n = x.shape
    responses, queries = y.shape[1], at.shape[2]
    sums, gains = np.zeros((forests, sets, responses, queries)), np.zeros((forests, predictors))
    # A node is a stretch of `bag` and a stretch of `asked`.
    bag, asked = np.empty(n, np.uint32), np.empty(queries, np.uint32)
    nodes, depth = np.empty((2 * n, 4), np.uint32), np.zeros(2 * n, np.int64)
    # Its points are sorted by setting a bit at each one's rank, and reading the bits in order.
    present, at_rank = np.zeros(n // 64 + 1, np.uint64), np.empty(n, np.uint32)
    pulls, mean, others = np.empty((responses, n)), np.empty(responses), np.empty(responses)
    candidates, one = np.empty(predictors, np.uint32), np.uint64(1)
    for f in range(forests):
        used = 0
        for p in range(predictors):
            candidates[p] = p
        for k in range(queries):
            asked[k] = k
        for tree in range(len(weights)):
            size = 0
            for point in range(n):
                bag[size] = point
                size += weights[tree, point] > 0
            nodes[0, 0], nodes[0, 1], nodes[0, 2], nodes[0, 3] = 0, size, 0, queries
            node, count = -1, 1
            while (node := node + 1) < count:
                start, stop = nodes[node, 0], nodes[node, 1]
                first, last = nodes[node, 2], nodes[node, 3]
                if first == last:
                    continue  # no query comes this way
                weight, varies = 0.0, False
                for r in range(responses):
                    weight, total = 0.0, 0.0
                    for k in range(start, stop):
                        weight += weights[tree, bag[k]]
                        total += weights[tree, bag[k]] * y[f, r, bag[k]]
                        varies |= y[f, r, bag[k]] != y[f, r, bag[start]]
                    mean[r] = total / weight
                    for k in range(start, stop):
                        pulls[r, bag[k]] = weights[tree, bag[k]] * (y[f, r, bag[k]] - mean[r])

                best, chosen, low, high = -1.0, -1, 0.0, 0.0
                can_split = varies and weight > largest_leaf and depth[node] < deepest
                for attempt in range(tried if can_split else 0):
                    used = used + 1 if used + 1 < len(chance) else 0
                    swap = attempt + int(chance[used] * (predictors - attempt))
                    candidates[attempt], candidates[swap] = candidates[swap], candidates[attempt]
                    p = candidates[attempt]
                    for k in range(start, stop):
                        rank = np.uint64(ranks[f, p, bag[k]])
                        at_rank[rank] = bag[k]
                        present[rank >> np.uint64(6)] |= one << (rank & np.uint64(63))
                    below, pull, squares, previous = 0.0, 0.0, 0.0, bag[start]
                    for r in range(1, responses):
                        others[r] = 0
                    for word in range(len(present)):
                        bits, present[word] = present[word], 0
                        while bits:
                            point = at_rank[np.uint64(64 * word) + trailing_zeros(bits)]
                            bits &= bits - one
                            room = below * (weight - below)
                            if (
                                squares > best * room
                                and x[f, p, previous] < x[f, p, point]
                                and min(below, weight - below) >= lightest
                            ):
                                best, chosen = squares / room, p
                                low, high = x[f, p, previous], x[f, p, point]
                            below, pull = below + weights[tree, point], pull + pulls[0, point]
                            squares, previous = pull * pull, point
                            for r in range(1, responses):
                                others[r] += pulls[r, point]
                                squares += others[r] * others[r]

                if chosen < 0:
                    for r in range(responses):
                        for k in range(first, last):
                            sums[f, tree % sets, r, asked[k]] += mean[r]
                    continue
                cut = (low + high) / 2
                cut = cut if cut < high else low  # between neighbouring floats it may round up
                gains[f, chosen] += best * weight
                middle = _partition(bag, start, stop, x[f, chosen], cut)
                split = _partition(asked, first, last, at[f, chosen], cut)
                nodes[count, 0], nodes[count, 1] = start, middle
                nodes[count, 2], nodes[count, 3] = first, split
                nodes[count + 1, 0], nodes[count + 1, 1] = middle, stop
                nodes[count + 1, 2], nodes[count + 1, 3] = split, last
                depth[count] = depth[count + 1] = depth[node] + 1
                count += 2
    return sums, gains


@kernel
def _partition(items: Ints, start: int, stop: int, values: Floats, cut: float) -> int:
    """Moves a stretch's items that are within the cut to its front, and tells where they end."""
    middle = int(start)
    for k in range(start, stop):
        item = items[k]
        items[k], items[middle] = items[middle], item
        middle += values[item] <= cut
    return middle
