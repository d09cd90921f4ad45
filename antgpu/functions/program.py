"""An external program as the function. It runs with no shell, and its last line is the value."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from antgpu.engine.space import SearchSpace
from antgpu.errors import InputError, warn
from antgpu.functions.process_groups import kill_group, watchdog
from antgpu.functions.values import Failure
from antgpu.options import suggestion

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
FLAG = re.compile(r"--?[A-Za-z][\w.-]*")
TAIL_BYTES = 2**16
LONGEST_QUOTE = 120


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _last_line(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - TAIL_BYTES))
    lines = output.read().decode("utf-8-sig", errors="replace").strip().splitlines()
    return lines[-1] if lines else ""


@dataclass(frozen=True)
class Program:
    words: tuple[str, ...]
    directory: Path
    timeout: float | None
    objectives: int
    names: frozenset[str]  # of all the genes

    def _run(self, words: list[str], out: IO[bytes], err: IO[bytes]) -> int:
        with watchdog() as watch:
            # In a session of its own, Ctrl-C does not reach it, and so is never taken for its failure.
            process = subprocess.Popen(
                words,
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
            try:
                watch(process.pid)
                return process.wait(self.timeout)
            except BaseException:
                kill_group(process.pid)
                process.kill()  # where there are no groups
                process.wait()
                raise

    def code(self) -> list[str]:
        """Its words, and a hash of each file that they name."""
        hashes = []
        for word in self.words:
            with suppress(OSError, ValueError):
                if (self.directory / word).is_file():
                    with (self.directory / word).open("rb") as file:
                        hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        return [*self.words, *hashes]

    def _values_in(self, line: str) -> list[float] | Failure:
        with suppress(ValueError):
            values = [float(word) for word in re.split(r"[\s,;]+", line)]
            if len(values) == self.objectives:
                return values
        wanted = "a number" if self.objectives == 1 else f"{self.objectives} numbers"
        return Failure.because(f"the last line that it printed, {line[:LONGEST_QUOTE]!r}, is not {wanted}")

    def _without(self, inactive: frozenset[str]) -> list[str]:
        """A word that names an inactive gene is left out, with the flag whose value it is."""
        words: list[str] = []
        before = ""
        for word in self.words:
            if inactive.isdisjoint(PLACEHOLDER.findall(word)):
                words.append(word)
            elif PLACEHOLDER.fullmatch(word) and FLAG.fullmatch(before):
                words.pop()
            before = word
        return words

    def __call__(self, /, **genes: Any) -> list[float] | Failure:
        def filled(found: re.Match[str]) -> str:
            return _as_text(genes[found[1]]) if found[1] in genes else found[0]

        words = [PLACEHOLDER.sub(filled, word) for word in self._without(self.names - genes.keys())]
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            try:
                status = self._run(words, out, err)
            except subprocess.TimeoutExpired:
                return Failure.because(f"timeout after {self.timeout:g} s")
            except OSError as error:
                raise InputError(f"the command {words[0]!r} cannot be run: {error.strerror}") from None
            if status:
                return Failure.because(
                    f"exit status {status}: {_last_line(err)[:LONGEST_QUOTE]}".removesuffix(": ")
                )
            return self._values_in(_last_line(out))


def checked_words(words: Any, directory: Path, space: SearchSpace) -> tuple[str, ...]:
    if not (isinstance(words, list) and words and all(isinstance(it, str | int | float) for it in words)):
        raise InputError('command must be a list of words, since no shell reads it: ["./simulate", "{rate}"]')
    if not space.is_named:
        raise InputError("a command needs genes with names, in a [space] table")
    texts = tuple(map(_as_text, words))
    named = [name for word in texts for name in PLACEHOLDER.findall(word)]
    # Other braces may be the program's own, as in JSON.
    strays = [name for name in named if name.isidentifier() and name not in space.genes]
    for formatted in (name for name in named if re.split("[:!]", name)[0] in space.genes.keys() - {name}):
        raise InputError(f"the command has {{{formatted}}}, but a gene is given whole, with no format")
    for unused in (name for name in space.tree.distinct_names if name not in named):
        if strays:
            raise InputError(
                f"the command has {{{strays[0]}}}, which is no gene{suggestion(strays[0], space.genes)}"
            )
        warn(f"the command has no {{{unused}}}, so that gene cannot change its value")
    if not directory.is_dir():
        raise InputError(f"the command's directory, {directory}, does not exist")
    program = texts[0] if Path(texts[0]).name == texts[0] else directory / texts[0]
    if not PLACEHOLDER.search(texts[0]) and not shutil.which(program):
        raise InputError(
            f"the command's program, {texts[0]!r}, is not found from {directory}, or is not executable"
        )
    return texts
