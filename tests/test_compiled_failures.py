"""`minimize(compiled=True)` on a function that raises: one outcome on every backend.

PYTEST_DONT_REWRITE, since one `assert` here has to be compiled.
"""

import numpy as np
import pytest
from helpers import timeless

from antgpu import InputError, minimize

BACKENDS = "serial", "cpu", "cuda"
TABLE = np.arange(10.0)


def bowl_with_faults(x, table, fault):
    """Its least value is 1. Above 0.9 it fails, in the way that `fault` picks."""
    if x[0] > 0.9:
        if fault == 0:
            raise ValueError("too far")
        assert fault != 1
        if fault == 2:
            return table[table.size]
    return 1 + x[0] * x[0]


def limit_with_a_fault(x, table, fault):
    if fault == 3 and x[0] > 0.9:
        raise KeyError("no limit here")
    return x[0] - 2


def search(backend, fault, space=((-1, 1),), **options):
    options |= {"args": (TABLE, fault), "constraints": [limit_with_a_fault], "population": 100}
    return minimize(bowl_with_faults, list(space), compiled=True, backend=backend, evaluations=100, **options)


@pytest.mark.parametrize(
    ("fault", "error"), list(enumerate([ValueError, AssertionError, IndexError, KeyError]))
)
def test_an_error_names_its_point(cuda, fault, error):
    messages = set()
    for backend in BACKENDS:
        with pytest.raises(error, match=r"at x = \[0\.9\d+\]") as raised:
            search(backend, fault)
        messages.add((str(raised.value), *getattr(raised.value, "__notes__", ())))
    assert len(messages) == 1


@pytest.mark.parametrize("fault", range(4))
def test_a_skipped_error_is_one_failure(cuda, fault):
    tried = []
    options = {"algorithm": "de", "population": 100, "evaluations": 100}
    minimize(lambda x: tried.append(x[0]) or 0, [(-1, 1)], **options)
    results = [search(backend, fault, on_error="skip") for backend in BACKENDS]
    assert len({(it.fun, it.failed, str(timeless(it.history))) for it in results}) == 1
    assert results[0].failed == sum(x > 0.9 for x in tried) > 0
    assert results[0].fun == pytest.approx(1, abs=0.01)


def test_a_search_in_which_every_point_raises_is_no_success(cuda):
    result = search("cuda", 0, space=[(0.95, 1)], on_error="skip")
    assert result.failed == result.nfev == 100 and not result.success


def test_a_constraint_that_always_raises_is_not_skipped_in_silence():
    with pytest.raises(InputError, match="a constraint raised an exception at each"):
        search("serial", 3, space=[(0.95, 1)], on_error="skip")
    with pytest.raises(KeyError, match="at x = "):
        search("serial", 3, space=[(0.95, 1)])
