"""NumPy's settings for overflow, underflow and the like. The caller's are for the caller's code alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from antgpu.context import setting

NUMPYS_DEFAULTS: dict[str, Any] = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}

_callers: ContextVar[dict[str, Any]] = ContextVar("callers_float_errors", default=NUMPYS_DEFAULTS)


def callers_float_errors() -> dict[str, Any]:
    """For `numpy.errstate`, around a call of their code."""
    return _callers.get()


@contextmanager
def own_float_errors() -> Iterator[None]:
    with setting(_callers, dict(np.geterr())), np.errstate(**NUMPYS_DEFAULTS):
        yield
