"""A minimization's settings as a report shows them: without its command line, its paths or its text."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Any

from antgpu.functions.log import EVALUATIONS
from antgpu.functions.storage import OBJECT_KEYS
from antgpu.runs.report.labels import Labelled, outlined
from antgpu.runs.report.privacy import WITHHELD, file_name
from antgpu.runs.report.run import FinishedRun
from antgpu.text import listed

BOOKKEEPING = ("in_python", "first_budget", "x0_coordinates", "resident", "usual_budget")
DEFINING = ("function", "command", "directory", "args", "constraints")  # what is minimized
IN_PYTHON = "given in Python"
MOST_LISTED_GENES = 30
COMPARED_EVALUATIONS = 200  # the first, where searches are likeliest to have tried the same points
QUOTED_START = 16  # characters by which a failure's text is recognized
_SCRIPT = re.compile(r"(?!-)[^\s=]+\.(py|sh|r|jl|js|m|rb|pl)", re.IGNORECASE)
_INTERPRETER = re.compile(
    r"(python|pypy|py|uv|(ba|da|z)?sh|rscript|julia|node|octave|ruby|perl)[\d.]*(\.exe)?", re.IGNORECASE
)
NO_SCRIPT_FOLLOWS = ("-c", "-m")  # the words after these are the program's own
_NAME = re.compile(r"[\w.<>:]+")
# What follows these is a program's own output, or an exception's text.
_QUOTE = re.compile(r"(the first|exit status -?\d+|\w+(Error|Exception)): |that it printed, ")


def _gene(gene: Mapping[str, Any]) -> str:
    if not gene.keys() & OBJECT_KEYS:
        kinds = "".join(f", {switch}" for switch in ("integer", "log") if gene.get(switch))
        kinds += f", in steps of {gene['step']:g}" if "step" in gene else ""
        return f"{gene.get('low', -math.inf):g} to {gene.get('high', math.inf):g}{kinds}"
    return listed(gene["choices"]) if "choices" in gene else f"an order of {len(gene['permutation'])}"


def _space(space: Any) -> Labelled:
    genes = space.items() if isinstance(space, dict) else ((f"x{at}", it) for at, it in enumerate(space))
    return Labelled(
        listed([f"{name} ({_gene(gene)})" for name, gene in genes], MOST_LISTED_GENES), repr(space)
    )


def _script(words: Sequence[str]) -> str | None:
    """The second word, or one that an interpreter is given. Any other may be a secret that ends like one."""
    interpreted = dropwhile(lambda word: not _INTERPRETER.fullmatch(file_name(word)), words)
    candidates = [*words[1:2], *takewhile(lambda word: word not in NO_SCRIPT_FOLLOWS, interpreted)]
    return next(filter(_SCRIPT.fullmatch, candidates), None)


def _program(words: Sequence[Any]) -> str:
    """Its name and its script's, without the arguments."""
    texts = list(map(str, words))
    shown = [file_name(word) for word in (texts[0], _script(texts)) if word]
    return " ".join([*shown, WITHHELD] if len(texts) > len(shown) else shown)


def _code(stored: Mapping[str, Any], summary: Mapping[str, Any]) -> dict[str, Labelled]:
    """The function or the command."""
    identity = summary["identity"]
    if "command" in stored:
        key = f"{stored['command']} {identity}"
        return {"command": Labelled(_program(stored["command"]), key, ("directory", "constraints"))}
    if "function" in stored:
        label = file_name(stored["function"])
    else:  # the name of a partial function, or of an object, may go on to its arguments
        name = _NAME.match(summary["function"])
        label = name[0] if name else IN_PYTHON
    return {"function": Labelled(label, identity or stored.get("function", ""), ("args", "constraints"))}


def shown_settings(stored: Mapping[str, Any], summary: Mapping[str, Any]) -> dict[str, Any]:
    settings = {name: it for name, it in stored.items() if name not in (*BOOKKEEPING, "space") and it != []}
    if "args" in settings:
        settings["args"] = outlined(settings["args"])
    if references := settings.get("constraints"):
        names = listed(list(map(file_name, references)), len(references))
        settings["constraints"] = Labelled(names, "" if summary["identity"] else repr(references))
    if directions := settings.get("directions"):
        settings["directions"] = listed(
            [f"{name} ({way})" for name, way in directions.items()], len(directions)
        )
    if "space" in stored:
        settings["space"] = _space(stored["space"])
    if isinstance(steps := settings.get("sigma"), dict):
        sizes = dict.fromkeys(f"{step:g}" for step in steps.values())
        settings["sigma"] = Labelled(listed(list(sizes)), repr(steps))
    settings |= dict.fromkeys(stored.get("in_python", ()), IN_PYTHON) | _code(stored, summary)
    if start := stored.get("x0_coordinates"):
        settings["x0"] = Labelled(f"({listed([f'{it:g}' for it in start])})", repr(start))
    return settings


def _evaluations(folder: Path) -> Iterator[dict[str, str]]:
    """As far as they can be read, since a report can do without."""
    with (
        suppress(OSError, csv.Error),
        (folder / EVALUATIONS).open(encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield from csv.DictReader(file)


def without_failure_text(messages: Sequence[str], folder: Path) -> list[str]:
    """Each is cut off where it begins to quote a failure, which may repeat a password."""
    failures = {row.get("failure") or "" for row in _evaluations(folder)} if messages else set()
    starts = {text[:QUOTED_START] for text in failures - {"", "NaN"}}
    shortened = []
    for message in messages:
        cuts = [message.index(start) for start in starts if start in message]
        cuts += [found.end() for found in _QUOTE.finditer(message)]
        shortened.append(message[: min(cuts)] + WITHHELD if cuts else message)
    return shortened


def _values_by_point(run: FinishedRun) -> dict[str, str]:
    values = {}
    for row in islice(_evaluations(run.folder), COMPARED_EVALUATIONS):
        results = [name for name in row if re.fullmatch(r"value(_\d+)?|constraints", str(name))]
        point = [(name, cell) for name, cell in row.items() if name not in ("evaluation", *results)]
        if not row.get("failure"):
            values[repr(point)] = repr([row[name] for name in results])
    return values


def _disagree(samples: Sequence[Mapping[str, str]]) -> bool:
    known: dict[str, str] = {}
    return any(
        known.setdefault(point, value) != value for sample in samples for point, value in sample.items()
    )


def _versions(runs: Sequence[FinishedRun]) -> Iterator[tuple[Path, str]]:
    """For runs that seem to be of one function, but gave different values at one point."""
    samples = {run.folder: _values_by_point(run) for run in runs}
    if not _disagree(list(samples.values())):
        return
    by_first: dict[str, list[Path]] = defaultdict(list)
    for folder, sample in samples.items():
        by_first[repr(next(iter(sample.items()), folder))].append(folder)
    for first, folders in by_first.items():
        is_mixed = _disagree([samples[folder] for folder in folders])
        yield from ((folder, str(folder) if is_mixed else first) for folder in folders)


def with_functions_told_apart(runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    """If a function has no fingerprint, only the evaluations can show that it was another."""
    alike: dict[str, list[FinishedRun]] = defaultdict(list)
    for run in runs:
        if not (run.summary["identity"] or run.settings["noisy"]):
            alike[run.problem].append(run)
    versions = {folder: it for own in alike.values() if own[1:] for folder, it in _versions(own)}

    def marked(run: FinishedRun, version: str) -> FinishedRun:
        name = "command" if "command" in run.settings else "function"
        code = run.settings[name]._replace(key=run.settings[name].key + version)
        return replace(run, settings=run.settings | {name: code}, problem=run.problem + version)

    return [marked(run, versions.get(run.folder, "")) for run in runs]
