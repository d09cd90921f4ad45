"""From a caller's `space`, `x0`, `like` and `sigma` to a search space and the point to start at."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real as Number
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.arrays import is_array, is_foreign, on_host
from antgpu.engine.form import EPSILONS, Form, holds_arrays, named_arrays
from antgpu.engine.genes import LARGEST_REAL, MOST_DIMENSIONS, AnyGene, Choice, Integer, Permutation, Real
from antgpu.engine.measurements import Floats
from antgpu.engine.space import Box, SearchSpace
from antgpu.errors import InputError, Option, blaming

MOST_GENES = 10**8
BOUNDS_HINT = "give (low, high) for all genes, a pair for each, or scipy's Bounds(lows, highs)"


class Start(NamedTuple):
    space: SearchSpace
    x0: Floats | None  # its coordinates


def _is_pair(space: Any) -> bool:
    is_two = isinstance(space, tuple | list) and len(space) == 2
    return is_two and all(bound is None or isinstance(bound, Number) for bound in space)


def _has_gene_objects(space: Any) -> bool:
    return isinstance(space, list | tuple) and any(isinstance(entry, AnyGene) for entry in space)


def _is_named_numbers(x0: Any) -> bool:
    return isinstance(x0, Mapping) and all(isinstance(value, Number) for value in x0.values())


def _sets_the_form(x0: Any, space: Any) -> bool:
    """Beside a bound for each gene, a NumPy vector is only a list of numbers."""
    if space is None or _is_pair(space):
        return x0 is not None and not _is_named_numbers(x0)
    genes = space.values() if isinstance(space, Mapping) else space if _has_gene_objects(space) else ()
    if any(isinstance(gene, Choice | Permutation) for gene in genes):
        return False
    if isinstance(space, Mapping):
        return any(is_array(it) and len(it.shape) > 0 for _, it in named_arrays(x0))
    return is_foreign(x0) or (is_array(x0) and len(x0.shape) > 1)


def _form_of(space: Any, x0: Any, like: Any) -> Form | None:
    with blaming("x0"):
        own = Form.of(x0) if _sets_the_form(x0, space) else None
    if like is None:
        is_huge = isinstance(space, list | tuple | np.ndarray) and len(space) > MOST_DIMENSIONS
        return own or (Form.of(np.zeros(len(space))) if is_huge and not _has_gene_objects(space) else None)
    if not holds_arrays(like):
        raise InputError(Option("like"), f" must be an array, or a dict of them, not {like!r:.60}")
    with blaming("like"):
        model = Form.of(like)
    if own:
        return own.like(model)
    if _is_named_numbers(x0) or (isinstance(space, Mapping) and not isinstance(like, Mapping)):
        return Form.of(dict.fromkeys(space if isinstance(space, Mapping) else x0, 0.0)).like(model)
    if space is None or _is_pair(space) or isinstance(space, Mapping):
        return model
    count = np.broadcast(space.lb, space.ub).size if hasattr(space, "lb") else len(space)
    fits = count == model.size or (count == 1 and hasattr(space, "lb") and x0 is None)
    return model if fits else Form.of(np.zeros(count if x0 is None else len(x0))).like(model)


def _with_open_ends(pair: Any) -> tuple[Any, Any]:
    if isinstance(pair, Real) and not pair.log:
        return pair.low, pair.high
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise InputError(f"an array's bounds must be (low, high), not {pair!r:.60}")
    return -np.inf if pair[0] is None else pair[0], np.inf if pair[1] is None else pair[1]


def _listed_bounds(space: Any, size: int) -> Floats:
    """As [2, gene]."""
    try:
        pairs = on_host(space) if is_array(space) else np.array(list(map(_with_open_ends, space)))
        pairs = np.where(np.equal(pairs, None), [-np.inf, np.inf], pairs).astype(np.float64)  # type: ignore[call-overload]
    except (InputError, TypeError, ValueError):
        raise InputError(BOUNDS_HINT) from None
    if pairs.shape[-1] != 2 or pairs.size != 2 * size:
        raise InputError(f"there are {size:,} genes, but bounds of the shape {pairs.shape}: {BOUNDS_HINT}")
    return pairs.reshape(size, 2).T


def _bounds(space: Any, form: Form) -> Any:
    """The lower ones and the upper ones, as flat vectors."""
    if space is None or _is_pair(space):
        return [np.full(form.size, bound, np.float64) for bound in _with_open_ends(space or (None, None))]
    if isinstance(space, Mapping):
        sides = [
            dict(zip(space, side, strict=True))
            for side in zip(*map(_with_open_ends, space.values()), strict=True)
        ]
        return [form.numbers_of(side, broadcasts=True) for side in sides]
    if not hasattr(space, "lb"):
        return _listed_bounds(space, form.size)
    given = [on_host(side).astype(np.float64) for side in (space.lb, space.ub)]
    return [
        np.resize(side, form.size) if side.size in (1, form.size) else form.numbers_of(side, broadcasts=True)
        for side in given
    ]


def _held_by(form: Form, low: Floats, high: Floats) -> Box:
    """No rounding may take a gene out of its bounds, unless the arrays' type has no number between them."""
    inner_low = form.rounded_towards(low, 1)
    inner_high = form.rounded_towards(high, -1)
    has_room = inner_low <= inner_high
    return Box(np.where(has_room, inner_low, low), np.where(has_room, inner_high, high))


def _box(space: Any, form: Form) -> Box:
    with blaming("the space"):
        low, high = _bounds(space, form)
        are_usable = [
            (np.abs(side) <= LARGEST_REAL) | (side == end) for side, end in ((low, -np.inf), (high, np.inf))
        ]
        for gene in np.flatnonzero(~(are_usable[0] & are_usable[1] & (low <= high)))[:1]:
            with blaming(f"x{gene}"):
                Real(low[gene], high[gene])  # which says what is wrong
    return _held_by(form, low, high)


def _with_genes(space: Any, form: Form) -> SearchSpace:
    given = SearchSpace(space)
    if not given.is_numeric:
        raise InputError("an array holds only numbers, so its space can have no Choice and no Permutation")
    if given.stepped:
        raise InputError("a gene of your own arrays can have no step: use an Integer, and scale it")
    if len(given.genes) != form.size:
        raise InputError(f"the space has {len(given.genes):,} genes, but x0 has {form.size:,} numbers")
    coarsest = max((leaf.dtype for leaf in form.leaves), key=EPSILONS.__getitem__)
    exact = 2 / EPSILONS[coarsest]
    for name, gene in given.genes.items():
        if isinstance(gene, Integer) and max(-gene.low, gene.high) > exact:
            raise InputError(f"{name}: {coarsest} holds whole numbers only up to {exact:,.0f}")
    held = _held_by(form, given.scale.least, given.scale.most)
    genes = {
        name: replace(gene, low=low, high=high) if isinstance(gene, Real) else gene
        for (name, gene), low, high in zip(given.genes.items(), *held, strict=True)
    }
    return SearchSpace(genes if given.is_named else list(genes.values()), form)


def _space_of(space: Any, x0: Any, form: Form | None, like: Any) -> SearchSpace:
    if _is_named_numbers(x0) and (space is None or _is_pair(space)):
        space = dict.fromkeys(x0, space or (None, None))
    if form is None:
        if space is None:
            raise InputError("give a space, or a point to start from as ", Option("x0"))
        return SearchSpace(space)
    if form.size > MOST_GENES:
        raise InputError(f"there can be at most {MOST_GENES:,} genes, not {form.size:,}")
    is_named = isinstance(space, Mapping) and not isinstance(like, Mapping) and not _sets_the_form(x0, space)
    if is_named or _has_gene_objects(space):
        return _with_genes(space, form)
    return SearchSpace(_box(space, form), form)


def _coordinates(space: SearchSpace, x0: Any) -> Floats:
    if not (space.form and space.is_array):
        return space.coordinates_of(x0)
    numbers = space.form.numbers_of(x0)
    # A number that was meant to be on a bound may have been rounded past it.
    inside = numbers.clip(*(space.box or (space.scale.least, space.scale.most)))
    rounding = 2 * max(EPSILONS[leaf.dtype] for leaf in space.form.leaves) * np.abs(inside)
    with np.errstate(invalid="ignore"):
        return space.checked(np.where(np.abs(numbers - inside) <= rounding, inside, numbers))


def start_coordinates(space: SearchSpace, x0: Any) -> Floats | None:
    with blaming("x0"):
        return None if x0 is None else _coordinates(space, x0)


def _steps(space: SearchSpace, sigma: Any) -> Floats:
    """For each coordinate. It is 0 for a named gene that has none."""
    if space.form and space.is_array:
        steps = given = space.form.numbers_of(sigma, broadcasts=True)
    else:
        names = list(space.genes)
        if not isinstance(sigma, Mapping):
            sigma = dict(
                zip(names, Form.of(np.zeros(len(names))).numbers_of(sigma, broadcasts=True), strict=True)
            )
        if strays := [
            name for name, step in sigma.items() if name not in names or not isinstance(step, Number)
        ]:
            raise InputError(f"{strays[0]!r} must be a gene, with a number")
        given = np.array(list(sigma.values()), np.float64)
        steps = np.zeros(len(space.scale.least))
        for name, step in sigma.items():
            steps[space.spans[name]] = step
    if not ((given > 0) & (given <= LARGEST_REAL)).all():
        raise InputError("a step size must be finite, and above 0")
    return steps


def centred(space: SearchSpace, x0: Floats | None, sigma: Any) -> Start:
    with blaming("sigma"):
        space.centre_on(x0, None if sigma is None else _steps(space, sigma))
    return Start(space, x0)


def start_of(space: Any, x0: Any = None, like: Any = None, sigma: Any = None) -> Start:
    own = _space_of(space, x0, _form_of(space, x0, like), like)
    return centred(own, start_coordinates(own, x0), sigma)
