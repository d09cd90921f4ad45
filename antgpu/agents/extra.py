"""The optional packages that training needs."""

from importlib.util import find_spec

from antgpu.errors import InputError


def require_extra() -> None:
    if missing := [name for name in ("torch", "gymnasium", "ale_py") if not find_spec(name)]:
        raise InputError(
            f'agents need {" and ".join(missing)}: in a clone of antgpu, run pip install ".[agents]"'
        )
