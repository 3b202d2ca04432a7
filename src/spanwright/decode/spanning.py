"""The best dependency tree with one root, whose arcs may cross.

scores  (n, n)  scores[d, h] scores word d under word h, and scores[d, d] scores d as the root
heads   (n,)    counted from 0; the root is its own head
"""

import numpy as np

from spanwright.arrays import Doubles, Floats, Ints

_LARGEST = 1e9  # Scores are clipped to it, so that there is always a tree.


def is_tree(heads: Ints) -> bool:
    """Whether all words lead to one root."""
    ancestors = heads
    for _ in range(len(heads).bit_length()):
        ancestors = ancestors[ancestors]
    return bool((ancestors == ancestors[0]).all())


def best_tree(scores: Floats | Doubles) -> Ints:
    """The heads whose scores have the highest sum, in O(n^2); n >= 1."""
    greedy: Ints = scores.argmax(axis=1)
    if is_tree(greedy):
        return greedy
    return _contracted(np.nan_to_num(scores.astype(np.float64)).clip(-_LARGEST, _LARGEST))


def _contracted(scores: Doubles) -> Ints:
    """Chu, Liu and Edmonds's algorithm, along one growing path as in Tarjan (1977).

    A node is a word, or a cycle of nodes. Each takes its best arc from a word outside it, until
    one node holds all. Only that one takes an arc from the root, so the tree has exactly one.
    """
    n = len(scores)
    # gains[v][h] scores the best arc from h into node v, and targets[v][h] is the word it enters.
    # Column n is the root.
    table = np.column_stack([scores, scores.diagonal()])
    np.fill_diagonal(table, -np.inf)
    gains, targets = list(table), [np.full(n + 1, word) for word in range(n)]
    owners, parents, arcs, path = np.arange(n), dict[int, int](), {}, [0]
    while (owners != (node := path[-1])).any():
        head = int(gains[node][:n].argmax())
        arcs[node] = int(targets[node][head]), head
        gains[node] -= gains[node][head]  # Any other arc into it would replace this one.
        if (above := int(owners[head])) not in path:
            path.append(above)
            continue
        cycle, merged = path[path.index(above) :], len(gains)
        rows = np.array([gains[v] for v in cycle])
        gains.append(rows.max(axis=0))
        targets.append(np.array([targets[v] for v in cycle])[rows.argmax(axis=0), np.arange(n + 1)])
        for v in cycle:
            owners[owners == v], parents[v] = merged, merged
        gains[merged][:n][owners == merged] = -np.inf
        path[-len(cycle) :] = [merged]
    arcs[node] = (int(targets[node][n]),) * 2

    # From the outside in: an arc that enters a word replaces those of the nodes around that word.
    heads = np.empty(n, np.int64)
    for node in reversed(range(len(gains))):
        if node in arcs:
            inner, head = arcs[node]
            heads[inner] = head
            while inner != node:
                del arcs[inner]
                inner = parents[inner]
    return heads
