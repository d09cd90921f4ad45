"""What a run minimizes: from the objects of a Python call, or from the text of a study."""

import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from antgpu.engine.measurements import Floats, as_table
from antgpu.engine.problem import hash_arrays
from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, Option
from antgpu.functions.constraints import Constraint, as_constraints
from antgpu.functions.experiments import Experiments, earlier_results
from antgpu.functions.fingerprint import fingerprint
from antgpu.functions.modules import module_in
from antgpu.functions.objective import Objective
from antgpu.functions.options import Calling, SearchSettings, Study, check_patience
from antgpu.functions.program import Program, checked_words
from antgpu.functions.spaces import Start, centred, start_coordinates, start_of
from antgpu.functions.storage import same_space, written_sigma, written_space
from antgpu.kernels import series
from antgpu.options import suggestion
from antgpu.text import counted

DIGEST_DIGITS = 8


class PythonObjects(NamedTuple):
    """The caller's own objects, which no option can hold."""

    function: Any = None
    space: Any = None
    args: Any = None
    constraints: Any = None
    x0: Any = None
    like: Any = None
    sigma: Any = None
    earlier: Any = None
    stored_start: Start | None = None  # from a run folder, if it has the caller's arrays


class Definition(NamedTuple):
    objective: Objective
    x0: Floats | None
    stored: dict[str, Any]  # the options of `Study` that make it again
    earlier: Experiments | None = None  # for a new run

    @property
    def name(self) -> str:
        """Without a command's arguments, which may be secret."""
        function = self.objective.function
        if isinstance(function, Program):
            return Path(function.words[0]).name
        function = getattr(function, "func", function)  # of a partial
        return str(getattr(function, "__name__", type(function).__name__))

    @property
    def timeout(self) -> float | None:
        """For a function. A command sees to its own."""
        return None if isinstance(self.objective.function, Program) else self.stored["timeout"]

    def fingerprint(self) -> str:
        objective = self.objective
        code = objective.function.code() if isinstance(objective.function, Program) else objective.function
        return fingerprint(code, objective.args, objective.constraints, series.VERSION)

    def limits(self) -> str:
        """A hash of the constraints' numbers alone. Unlike an edit of code, any change in it matters."""
        linear, curved, measured = self.objective.constraints
        ranges = [(it.lowest, it.highest) for it in (*curved, *measured) if it.own_args is not None]
        numbers = [np.ravel(part) for part in (*linear, *chain.from_iterable(ranges))]
        return hashlib.sha256(np.concatenate(numbers).tobytes()).hexdigest()


def _absolute(reference: str) -> str:
    file, _, name = reference.rpartition(":")
    if not (file and name.isidentifier()):
        raise InputError(f'a function is named as "model.py:misfit", not as {Path(reference).name!r}')
    return f"{Path(file).resolve()}:{name}"


def _function_at(reference: str, modules: Callable[[Path], ModuleType]) -> Callable[..., Any]:
    file, _, name = reference.rpartition(":")
    members = vars(modules(Path(file)))
    if not callable(members.get(name)):
        raise InputError(f"{file} has no function {name}{suggestion(name, members)}")
    return members[name]


def _from_study(study: Study, space: SearchSpace, objectives: int) -> tuple[PythonObjects, dict[str, Any]]:
    if (study.function is None) == (study.command is None):
        raise InputError(
            'a study needs one of function = "model.py:misfit" and command = ["./simulate", ...]'
        )
    modules = cache(module_in)
    stored: dict[str, Any] = {"constraints": list(map(_absolute, study.constraints)), "args": study.args}
    if study.function:
        stored["function"] = _absolute(study.function)
        function = _function_at(stored["function"], modules)
    elif study.args:
        raise InputError("args is for a function: put a command's arguments in its list")
    else:
        directory = Path(study.directory or ".").resolve()
        words = checked_words(study.command, directory, space)
        function = Program(words, directory, study.timeout, objectives, frozenset(space.tree.distinct_names))
        stored |= {"command": study.command, "directory": str(directory)}
    constraints = [_function_at(reference, modules) for reference in stored["constraints"]]
    return PythonObjects(function, args=tuple(study.args), constraints=constraints), stored


def as_kept_constraints(study: Study, space: SearchSpace, settings: SearchSettings) -> Objective | None:
    """For experiments that somebody else runs, and of which none may break the study's constraints."""
    modules = cache(module_in)
    functions = [_function_at(_absolute(reference), modules) for reference in study.constraints]
    if not functions:
        return None
    constraints = as_constraints(None, space)._replace(curved=tuple(map(Constraint, functions)))
    return Objective(space, functions[0], tuple(study.args), constraints, settings, Calling())


def _python_names(given: PythonObjects, space: SearchSpace) -> list[str]:
    has_args = given.args is not None and not (isinstance(given.args, tuple) and not given.args)
    present = {
        "function": True,
        "args": has_args,
        "constraints": as_constraints(given.constraints, space).are_given,
    }
    return [name for name, is_present in present.items() if is_present]


def _check_given_again(needed: list[str], given: PythonObjects, space: SearchSpace) -> None:
    if given.function is None:
        again = ", ".join(name if name == "function" else f"{name}=..." for name in needed)
        cause = "the function was given in Python, and code is never stored"
        raise InputError(f"{cause}: continue its run with antgpu.resume(folder, {again})")
    for name in sorted(set(needed) ^ set(_python_names(given, space))):
        cause = "so give them again, as " if name in needed else "so it cannot go on with "
        raise InputError(
            f"the run was begun {'with' if name in needed else 'without'} {name}, {cause}", Option(name)
        )


def _check_parameters(function: Callable[..., Any], space: SearchSpace) -> None:
    try:
        parameters = inspect.signature(function, follow_wrapped=False).parameters
    except (TypeError, ValueError):  # compiled functions may not say
        return
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return
    for name in (name for name in space.tree.distinct_names if name not in parameters):
        raise InputError(
            f"genes go by name, and the function has no parameter {name!r}{suggestion(name, parameters)}"
        )
    for name in set(space.tree.distinct_names) - space.tree.always_passed():
        if parameters[name].default is inspect.Parameter.empty:
            raise InputError(f"{name} is passed only with some choices, so give it a default: {name}=None")


def definition_of(options: Mapping[str, Any], given: PythonObjects) -> Definition:
    study = Study.picked_from(options)
    calling = Calling.picked_from(options)
    settings = SearchSettings.picked_from(options)
    if isinstance(given.constraints, Iterator):  # it is read more than once
        given = given._replace(constraints=list(given.constraints))
    is_new_in_python = given.function is not None and study.space is None and given.stored_start is None
    if is_new_in_python:
        space, x0 = start_of(given.space, given.x0, given.like, given.sigma)
    else:
        space, x0 = given.stored_start or studys_start(study, same_space(study.space, given.space))
    if study.in_python:
        _check_given_again(study.in_python, given, space)
    if is_new_in_python or study.in_python:
        stored: dict[str, Any] = {"in_python": _python_names(given, space)}
    else:
        own_function = given.function
        given, stored = _from_study(study, space, settings.objectives)
        given = given._replace(function=own_function or given.function)
    if not callable(given.function):
        raise InputError(f"the function must be callable, not {given.function!r:.80}")
    if space.is_named and not isinstance(given.function, Program):
        _check_parameters(given.function, space)
    if (calling.vectorized or calling.compiled) and isinstance(given.function, Program):
        raise InputError("a command cannot be vectorized or compiled")
    if (calling.vectorized or calling.compiled) and space.is_conditional:
        raise InputError("with conditional genes, a function must take one point at a time, uncompiled")
    objective = Objective(
        space=space,
        function=given.function,
        args=() if given.args is None else given.args if isinstance(given.args, tuple) else (given.args,),
        constraints=as_constraints(given.constraints, space),
        settings=settings,
        calling=calling,
    )
    if options.get("noisy") is None and objective.draws_random_numbers and settings.objectives == 1:
        objective = replace(objective, settings=SearchSettings.picked_from({**options, "noisy": True}))
    stored["timeout"] = study.timeout
    if space.form:
        stored["arrays"] = f"{counted(space.form.size, 'gene')}, {_arrays_digest(Start(space, x0))}"
    else:
        stored["x0_coordinates"] = None if x0 is None else x0.tolist()
        stored |= {"sigma": written_sigma(space), "space": written_space(space)}
    _check_combinations(objective, options)
    source = study.earlier if given.earlier is None else given.earlier
    if source is None:
        return Definition(objective, x0, stored | {"earlier_results": study.earlier_results})
    earlier = earlier_results(source, space, objective.settings, options)
    digest = hash_arrays(earlier.coordinates, as_table(earlier.measurements))[:DIGEST_DIGITS]
    stored["earlier_results"] = f"{len(earlier.measurements):,}, {digest}"
    return Definition(objective, x0, stored, earlier)


def _check_combinations(objective: Objective, options: Mapping[str, Any]) -> None:
    check_patience(objective.settings, options.get("patience"))
    if objective.yields and (objective.calling.vectorized or objective.calling.compiled):
        raise InputError("a function that yields must take one point at a time, uncompiled")
    if objective.yields and objective.settings.objectives > 1:
        raise InputError("a function that yields must have one objective, by which trials are stopped")


def _arrays_digest(start: Start) -> str:
    """It tells runs from different starts or bounds apart."""
    scale = start.space.scale
    vectors = scale.least, scale.most, scale.length, () if start.x0 is None else start.x0
    return hash_arrays(*vectors)[:DIGEST_DIGITS]


def studys_start(study: Study, space: SearchSpace) -> Start:
    if study.x0_coordinates is None:
        return centred(space, start_coordinates(space, study.x0), study.sigma)
    coordinates = np.array(study.x0_coordinates)
    scale = space.scale
    has_every_gene = coordinates.shape == scale.least.shape
    if not (has_every_gene and ((scale.least <= coordinates) & (coordinates <= scale.most)).all()):
        raise InputError("x0_coordinates is not a point of the space: give x0 in its place")
    return centred(space, coordinates, study.sigma)
