"""Regression forests (Breiman 2001) for thousands of features with a few QCs each.

A library's cost per tree is far above the work in trees this small. Here all features share the
bootstrap draws, and a tree is never stored: it predicts while it grows. As in R's randomForest
and ranger, a node of five draws or fewer is a leaf, and a cut lies midway between two values.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from metabodesk.core.arrays import Floats, Ints
from metabodesk.core.numerics.compiled import kernel

_LARGEST_LEAF = 5


@lru_cache(maxsize=32)
def bootstrap(points: int, trees: int, seed: int) -> Ints:
    """How often each tree draws each point, (trees, points)."""
    return np.random.default_rng(seed).multinomial(points, np.full(points, 1 / points), trees)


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
                if weight[stop] - weight[start] > _LARGEST_LEAF and stop - start > 1:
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


@kernel
def forests_on_predictors(
    x: Floats, order: Ints, y: Floats, draws: Ints, at: Floats, chance: Floats
) -> Floats:
    """A forest for each feature, and its predictions (features, queries).

    x is (features, predictors, points) and `order` sorts its last axis; y is (features, points)
    and `at` (features, predictors, queries). `chance` holds uniform numbers, which pick the
    predictors that each node tries: the square root of their number.
    """
    features, predictors, n = x.shape
    trees, queries, tried = len(draws), at.shape[2], int(np.sqrt(predictors))
    predicted, inverse = np.zeros((features, queries)), 1 / np.arange(n + 1)
    node_of, members = np.empty(n, np.int64), np.empty(n + 1, np.int64)
    asked, candidates = np.arange(queries), np.arange(predictors)
    # For each node: its draws, their sum, and its stretch of `asked`.
    weight, total = np.empty(2 * n, np.int64), np.empty(2 * n)
    first, last = np.empty(2 * n, np.int64), np.empty(2 * n, np.int64)
    for f in range(features):
        used = 0
        for k in range(predictors):
            candidates[k] = k
        for tree in range(trees):
            times = draws[tree]
            weight[0], total[0], first[0], last[0] = n, 0.0, 0, queries
            for point in range(n):
                node_of[point] = 0 if times[point] else -1
                total[0] += times[point] * y[f, point]
            node, nodes = -1, 1
            while (node := node + 1) < nodes:
                if first[node] == last[node]:
                    continue  # no query comes this way
                best, chosen, cut, cut_weight, cut_total = -1.0, -1, 0.0, 0, 0.0
                for attempt in range(tried if weight[node] > _LARGEST_LEAF else 0):
                    used = used + 1 if used + 1 < len(chance) else 0
                    swap = attempt + int(chance[used] * (predictors - attempt))
                    candidates[attempt], candidates[swap] = candidates[swap], candidates[attempt]
                    p, size = candidates[attempt], 0
                    for k in range(n):
                        members[size] = order[f, p, k]
                        size += node_of[order[f, p, k]] == node
                    below, count = 0.0, 0
                    for k in range(size - 1):
                        point = members[k]
                        below, count = below + times[point] * y[f, point], count + times[point]
                        above = total[node] - below
                        score = below * below * inverse[count]
                        score += above * above * inverse[weight[node] - count]
                        low, high = x[f, p, point], x[f, p, members[k + 1]]
                        if score > best and low < high:
                            best, chosen, cut = score, p, (low + high) / 2
                            cut_weight, cut_total = count, below
                if chosen < 0:
                    mean = total[node] * inverse[weight[node]] / trees
                    for k in range(first[node], last[node]):
                        predicted[f, asked[k]] += mean
                    continue
                for point in range(n):
                    child = nodes + (x[f, chosen, point] > cut)
                    node_of[point] += (node_of[point] == node) * (child - node)
                middle = first[node]
                for k in range(first[node], last[node]):
                    query = asked[k]
                    asked[k], asked[middle] = asked[middle], query
                    middle += at[f, chosen, query] <= cut
                weight[nodes], weight[nodes + 1] = cut_weight, weight[node] - cut_weight
                total[nodes], total[nodes + 1] = cut_total, total[node] - cut_total
                first[nodes], last[nodes] = first[node], middle
                first[nodes + 1], last[nodes + 1] = middle, last[node]
                nodes += 2
    return predicted
