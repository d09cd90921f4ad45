"""A slow colony in plain Python, written from docs/reference/model.md. It shares no code with the kernel."""

import statistics
from collections import defaultdict
from itertools import pairwise


def relative_lengths(graph):
    arcs = {(u, v): length for u, v, length in graph.to_directed().edges(data="length")}
    typical = statistics.median(length for length in arcs.values() if length > 0)
    return {arc: min(1000, max(0.001, length / typical)) for arc, length in arcs.items()}


def run_colony(graph, nest, foods, genes, ants, backtrack, rng):
    """Steps, deliveries, the foods found, and the pheromone."""
    alpha, beta, greed, explore, deposit = map(float, genes)
    length, pheromone = relative_lengths(graph), defaultdict(float)
    index = {node: position for position, node in enumerate(graph)}
    steps, deliveries, found = 0, 0, set()
    for _ in range(ants):
        path, visited = [nest], {nest}
        while path[-1] not in foods:
            here = path[-1]
            options = sorted((node for node in graph[here] if node not in visited), key=index.get)
            if not options:
                if not backtrack or here == nest:
                    break
                path.pop()
                steps += 1
                continue
            weights = [
                (1 + 20 * pheromone[here, node]) ** alpha * length[here, node] ** -beta for node in options
            ]
            if rng.random() < explore:
                chosen = rng.choice(options)
            elif rng.random() < greed:
                chosen = options[weights.index(max(weights))]
            else:
                chosen = rng.choices(options, weights)[0]
            path.append(chosen)
            visited.add(chosen)
            steps += 1
        else:
            deliveries += 1
            found.add(path[-1])
            arcs = list(pairwise(path))
            total = sum(length[arc] for arc in arcs)
            for arc in arcs:
                pheromone[arc] = min(10_000, pheromone[arc] + deposit * length[arc] / total)
    return steps, deliveries, found, pheromone
