"""Turn numba's pages of typing errors into one line."""

import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager

from antgpu.errors import InputError

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PLACE = re.compile(r'(?:File "|During: .* at )([^"\n]+?)(?:", line | \()(\d+)')
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|Internal error|During:|^\W*$")
_PLAIN_WORDS = {
    r"\A(Failed in .*\n)*No implementation of function Function\(float32\)": (
        "the fitness function must return a number"
    ),
    r"getitem\(Genes.*Literal\[str\]": "genes are attributes: write genes.name",
    r"Unknown attribute '\w+' of type array\(uint64": "use antgpu.portable, as in portable.normal(rng)",
    r"setitem.*readonly|Cannot modify readonly": "the data arrays are read-only; write to scratch instead",
    r"NRT required|Only accept returning of array passed": (
        "a kernel cannot create arrays, lists or text; declare scratch space instead"
    ),
}


@contextmanager
def explaining(target: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise readable(error, target) from error


def readable(error: Exception, target: str) -> InputError:
    """The innermost cause of a failed compilation, with the line of source that it points at."""
    text = _COLOUR.sub("", str(error))
    causes = (line.strip() for line in text.splitlines() if not _PREAMBLE.search(line))
    cause = next(causes, type(error).__name__).replace(" found for signature:", " for these arguments")
    cause = next((words for sign, words in _PLAIN_WORDS.items() if re.search(sign, text)), cause)
    for path, line in _PLACE.findall(text):
        if path != "<antgpu>" and not re.search(
            r"(^|[/\\])(numba|numba_cuda|antgpu[/\\](backends|kernels))[/\\]", path
        ):
            source = linecache.getline(path, int(line)).strip()
            return InputError(f"{path}, line {line}: cannot compile `{source}` for {target}: {cause}")
    return InputError(f"cannot compile the kernel for {target}: {cause}")
