"""What a report calls folders and settings: names that can be shared, and that still tell them apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from antgpu.runs.report.privacy import WITHHELD, outline, shareable
from antgpu.runs.report.run import FinishedRun

PRIVATE_SETTING = re.compile("scheduler|directory|token$|secret|password|credential|api_?key")


class Labelled(NamedTuple):
    """A setting that is shown by its label and compared by its key. Labels that clash are numbered."""

    label: str
    key: str
    follows: tuple[str, ...] = ()  # settings that go into the key, and so account for a difference in it


def outlined(arguments: Any) -> Labelled:
    return Labelled(outline(arguments), repr(arguments))


def _guarded(name: str, value: Any) -> Any:
    if isinstance(value, Labelled):
        return value._replace(label=shareable(value.label))
    label = WITHHELD if PRIVATE_SETTING.search(name) else shareable(str(value))
    return value if label == str(value) else Labelled(label, str(value))


def _shown_settings(runs: Sequence[FinishedRun]) -> list[dict[str, Any]]:
    keys: dict[tuple[str, ...], list[str]] = defaultdict(list)  # of the values that would look alike

    def lookalikes(settings: dict[str, Any], name: str) -> list[str]:
        value = settings[name]
        return keys[name, value.label, *(repr(settings.get(other)) for other in value.follows)]

    def shown(settings: dict[str, Any], name: str) -> Any:
        if not isinstance(value := settings[name], Labelled):
            return value
        alike = lookalikes(settings, name)
        return f"{value.label} #{alike.index(value.key) + 1}" if len(alike) > 1 else value.label

    guarded = [{name: _guarded(name, value) for name, value in run.settings.items()} for run in runs]
    for settings in guarded:
        for name, value in settings.items():
            if isinstance(value, Labelled) and value.key not in lookalikes(settings, name):
                lookalikes(settings, name).append(value.key)
    return [{name: shown(settings, name) for name in settings} for settings in guarded]


def _folder_labels(folders: Sequence[Path]) -> list[str]:
    """A path below the working folder as it was given. Of any other, as little as tells it from the rest."""
    are_local = [bool(it.parts) and not it.anchor and ".." not in it.parts for it in folders]
    paths = [
        it.parts if local else it.resolve().parts[1:] for it, local in zip(folders, are_local, strict=True)
    ]
    lengths = [len(parts) if local else 1 for parts, local in zip(paths, are_local, strict=True)]
    while True:
        labels = [str(Path(*parts[-length:])) for parts, length in zip(paths, lengths, strict=True)]
        counts = Counter(labels)
        unclear = [
            at for at, label in enumerate(labels) if counts[label] > 1 and lengths[at] < len(paths[at])
        ]
        if not unclear:
            return labels
        for at in unclear:
            lengths[at] += 1


def with_labels(runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    labels = _folder_labels([run.folder for run in runs])
    return [
        replace(run, settings=settings, label=label)
        for run, settings, label in zip(runs, _shown_settings(runs), labels, strict=True)
    ]
