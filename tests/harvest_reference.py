"""The harvest of docs/guides/harvest.md in plain Python, with a networkx graph and the `random` module."""

import math
from collections import defaultdict


def cosine(first, second):
    size = math.hypot(*first) * math.hypot(*second)
    return (first[0] * second[0] + first[1] * second[1]) / size if size else 0


def harvest(graph, nest, foods, units, genes, dice):
    """Each ant's nodes. Edges have `len`, and nodes have `pos`."""
    left = dict.fromkeys(foods, units)
    pheromone = defaultdict(float)

    def offset(tail, head):
        return [
            to - start for start, to in zip(graph.nodes[tail]["pos"], graph.nodes[head]["pos"], strict=True)
        ]

    def weight(path, head):
        node = path[-1]
        scent = min((offset(node, food) for food in left if left[food]), key=lambda way: math.hypot(*way))
        heading = offset(path[-2], node) if len(path) > 1 else (0, 0)
        pull = genes["scent"] * cosine(offset(node, head), scent) + genes["inertia"] * cosine(
            offset(node, head), heading
        )
        return (
            (1 + 20 * pheromone[node, head]) ** genes["alpha"]
            * graph[node][head]["len"] ** -genes["beta"]
            * 2**pull
        )

    walks = []
    while any(left.values()):
        path = [nest]
        walks.append([nest])
        way_to = {nest: (0, [])}
        while not left.get(path[-1]):
            if heads := [head for head in sorted(graph[path[-1]]) if head not in way_to]:
                weights = [weight(path, head) for head in heads]
                is_greedy = dice.random() < genes["greed"]
                head = heads[weights.index(max(weights))] if is_greedy else dice.choices(heads, weights)[0]
                seen = [node for node in graph[head] if node in way_to and head in graph[node]]
                tails = [path[-1], *(seen if dice.random() < genes["shortcut"] else [])]
                way_to[head] = min(
                    (way_to[it][0] + graph[it][head]["len"], [*way_to[it][1], (it, head)]) for it in tails
                )
                path.append(head)
            else:
                path.pop()
            walks[-1].append(path[-1])
        left[path[-1]] -= 1
        for arc in pheromone:
            pheromone[arc] *= 1 - genes["evaporation"]
        for arc in way_to[path[-1]][1]:
            pheromone[arc] += genes["deposit"]
    return walks
