"""The functions that the stored minimizations were begun on. An edit would make their values wrong."""

KERNEL_COSTS = {"rbf": 0, "poly": 1, None: 2}


def valley(x):
    total = 0.0
    for axis in range(len(x) - 1):
        bend = x[axis + 1] - x[axis] * x[axis]
        total += 10 * bend * bend + (1 - x[axis]) * (1 - x[axis])
    return total


def valley_with_cliff(x):
    return float("nan") if x[0] < -0.5 else valley(x)


def ripples(x):
    return sum((gene - 1.3) ** 2 + 4 * (gene % 0.5 - 0.25) ** 2 for gene in x)


def hill(x, height):
    return height - valley(x)


def two_bowls(x):
    return sum((gene - 1) ** 2 for gene in x), sum((gene + 1) ** 2 for gene in x)


def outside_ball(x):
    return x[0] * x[0] + x[1] * x[1] + x[2] * x[2] - 2


def misfit(best_layers, rate, layers, kernel):
    return (rate - 0.01) ** 2 + abs(layers - best_layers) + KERNEL_COSTS[kernel]


def size_limit(best_layers, rate, layers, kernel):
    return layers - 6, rate * layers - 2


def schedule(rate, layers, kernel, order):
    displacement = sum(abs(place - "abcde".index(job)) for place, job in enumerate(order))
    return misfit(3, rate, layers, kernel) + displacement


def simulated(rate, layers):
    """What the program of the command study prints."""
    return (rate - 0.01) ** 2 + abs(layers - 3)
