"""Regression forests on injection order, for thousands of features with a few QCs each.

They are those of `forests` with one predictor. A node is then a stretch of the run, so that running
sums give every cut's score, and all features share the bootstrap draws.
"""

import numpy as np

from metabodesk.core.numerics.arrays import Floats, Ints
from metabodesk.core.numerics.multivariate.forests import LARGEST_LEAF
from metabodesk.core.numerics.parallel.compiled import kernel


@kernel
def forests_on_order(x: Floats, y: Floats, draws: Ints, at: Floats) -> tuple[Floats, Floats]:
    """A forest for each row of x and y, (features, points), where x and `at` are sorted.

    Returns its predictions at `at`, and for each point those of the trees that did not draw it.
    """
    features, n = y.shape
    trees = len(draws)
    # What depends on the draws alone: each tree's points, and their running count.
    bag, size = np.zeros((trees, n), np.int64), np.zeros(trees, np.int64)
    drawn, absent, reach = np.zeros((trees, n + 1), np.int64), np.zeros(n), 1
    for tree in range(trees):
        for point in range(n):
            k = size[tree]
            if draws[tree, point]:
                bag[tree, k], drawn[tree, k + 1] = point, drawn[tree, k] + draws[tree, point]
                size[tree] += 1
                if k:
                    reach = max(reach, point - bag[tree, k - 1])
            else:
                absent[point] += 1
    inverse = 1 / np.arange(n + 1)

    curve, out_of_bag = np.zeros((features, len(at))), np.zeros((features, n))
    total, pending = np.zeros(n + 1), np.empty(n + 1, np.int64)
    for f in range(features):
        jumps = np.zeros((n, reach + 1))  # at the cut between a point and the k-th after it
        for tree in range(trees):
            points, weight = bag[tree], drawn[tree]
            for k in range(size[tree]):
                total[k + 1] = total[k] + (weight[k + 1] - weight[k]) * y[f, points[k]]
            start, depth, done, previous = 0, 0, 0, 0.0
            pending[0] = size[tree]
            while depth >= 0:  # leaves come from left to right
                stop = pending[depth]
                if weight[stop] - weight[start] > LARGEST_LEAF and stop - start > 1:
                    best, cut = -1.0, start + 1
                    for k in range(start + 1, stop):
                        below, above = total[k] - total[start], total[stop] - total[k]
                        score = below * below * inverse[weight[k] - weight[start]]
                        score += above * above * inverse[weight[stop] - weight[k]]
                        if score > best:
                            best, cut = score, k
                    depth += 1
                    pending[depth] = cut
                    continue
                mean = (total[stop] - total[start]) * inverse[weight[stop] - weight[start]]
                if start:
                    jumps[points[start - 1], points[start] - points[start - 1]] += mean - previous
                else:
                    curve[f, 0] += mean
                edge = np.inf
                if stop < size[tree]:
                    edge = (x[f, points[stop - 1]] + x[f, points[stop]]) / 2
                while done < n and x[f, done] <= edge:
                    out_of_bag[f, done] += mean * (draws[tree, done] == 0)
                    done += 1
                start, depth, previous = stop, depth - 1, mean
        place = 0
        for point in range(n):
            while place < len(at) and at[place] <= x[f, point]:
                place += 1
            beyond = place
            for k in range(1, min(reach + 1, n - point)):
                while beyond < len(at) and at[beyond] <= (x[f, point] + x[f, point + k]) / 2:
                    beyond += 1
                if beyond < len(at):
                    curve[f, beyond] += jumps[point, k]
    for f in range(features):
        for point in range(n):
            out_of_bag[f, point] /= absent[point]
        running = 0.0
        for place in range(len(at)):
            running += curve[f, place]
            curve[f, place] = running / trees
    return curve, out_of_bag
