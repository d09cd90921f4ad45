"""A study's Python files, as modules."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from antgpu.errors import InputError, mark_as_users

_studies: dict[str, ModuleType] = {}  # by name, in `sys.modules`


def _is_importable_as(name: str, path: Path) -> bool:
    """Whether that name means this file, and would hide no other module."""
    if name in _studies and sys.modules.get(name) is _studies[name]:
        return True
    if name in sys.modules:
        return getattr(sys.modules[name], "__file__", None) == str(path)
    return "." not in name and name not in sys.stdlib_module_names


def module_in(path: Path) -> ModuleType:
    """It is read afresh, and under its own name where it can be, so that other processes can import it."""
    is_importable = _is_importable_as(path.stem, path)
    name = path.stem if is_importable else f"antgpu_study_{path.stem}"
    specification = importlib.util.spec_from_file_location(name, path)
    if not (path.is_file() and specification and specification.loader):
        raise InputError(f"there is no Python file {path}")
    if sys.path[:1] != [str(path.parent)]:  # for its own imports, as when it is run as a script
        sys.path.insert(0, str(path.parent))
    module = sys.modules[name] = _studies[name] = importlib.util.module_from_spec(specification)
    try:
        specification.loader.exec_module(module)
    except BaseException as error:
        del sys.modules[name]
        mark_as_users(error, f"while importing {path}")
        raise
    if not is_importable:
        del sys.modules[name]
    return module


@contextmanager
def sent_whole() -> Iterator[None]:
    """Inside, a study's functions are pickled with their code, for machines that do not have its files."""
    import cloudpickle

    modules = [module for name, module in _studies.items() if sys.modules.get(name) is module]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
