"""Turn numba's pages of typing errors into one line."""

import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager

from antgpu.errors import InputError

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# An error in a function that is called through `primitives.raises` comes wrapped in one about that call.
_WRAPPING = re.compile(r"\A.*Intrinsic in function '_raises'.*?a specific error:\s*(\w+Error: )?", re.DOTALL)
_PLACE = re.compile(r'(?:File "|During: .* at |Raised from )([^"\n]+?)(?:", line | \()(\d+)')
_NOT_THE_USERS = re.compile(r"^<antgpu>$|(^|[/\\])(numba|numba_cuda|antgpu[/\\](backends|kernels))[/\\]")
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|Internal error|During:|^\W*$")
# What converting the function's value raises. It has no place in the user's code.
_NOT_A_NUMBER = re.compile(r"Function\(float(32|64)\)|NRT required|Cannot cast|Only accept returning")
_AS_DATA = "which a kernel cannot read: pass its numbers in `data`, or keep them in a tuple or an array"
# The first that matches the compiler's text is the cause. A cause may use the pattern's groups.
_CAUSES = {
    r"getitem\(Genes.*Literal\[str\]": "genes are attributes: write genes.name",
    r">>> \w+\(Genes": "the genes are a named tuple, not an array: use genes.name, or loop over genes[i]",
    r"Unknown attribute '\w+' of type array\(uint64": "use antgpu.portable, as in portable.normal(rng)",
    r"Unknown attribute '(\w+)' of type (Genes|Data|Scratch)\(": r"the problem declares no '\1' in its \2",
    r"Unknown attribute '(\w+)' of type Module\(<module '([\w.]+)'": r"numba cannot compile \2.\1",
    r"Untyped global name .*<class 'numba\.": "it calls a NumPy function that this compiler lacks",
    r"^<ufunc '(\w+)'>$": r"this compiler lacks numpy.\1",
    r"Untyped global name '(\w+)': .*<class '[\w.]*(?:ufunc|function\w*)'>": (r"numba cannot compile '\1'"),
    r"Untyped global name '(\w+)': Cannot determine Numba type of <class '([\w.<>]+)'>": (
        rf"'\1' is a \2, {_AS_DATA}"
    ),
    r"reflected (list|set).*assigned to variable '(\w+)'": rf"'\2' is a \1, {_AS_DATA}",
    r"setitem.*readonly|Cannot modify readonly": "the data arrays are read-only; write to scratch instead",
    r">>> [gs]etitem\(.*array\(.*\), float": "an index must be an integer: use int()",
    r">>> [gs]etitem\(.*array\(\w+, 1d, \w\), \w*Tuple": "the array has one dimension, and so one index",
    r"exception_(match|check)|mark_try_block": "a kernel cannot catch exceptions: test with `if`",
    r"opcode \(IMPORT_NAME\)": "a kernel cannot import: move that to the top of the file",
    r"opcode \(STORE_(GLOBAL|DEREF)\)": "a kernel cannot change a variable outside it",
    r"'with \(context manager\)": "a kernel cannot use `with`",
    r"use of yield": "a kernel cannot use a generator: write a loop",
    r"Cannot unify (.+) and (.+) for": r"one variable is given values of two types, \1 and \2",
    r"NRT required|Only accept returning of array passed": (
        "a kernel cannot create arrays, lists or text, as arithmetic on whole arrays does: "
        "loop over the items, and declare scratch space for any that you store"
    ),
    r"No implementation of function .*\s+>>> (.*)": r"numba cannot compile the call \1",
}


@contextmanager
def explaining(target: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise readable(error, target) from error


def _cause(text: str, error: Exception) -> str:
    for sign, cause in _CAUSES.items():
        if found := re.search(sign, text):
            return found.expand(cause)
    lines = (line.strip() for line in text.splitlines() if not _PREAMBLE.search(line))
    return next(lines, type(error).__name__)


def readable(error: Exception, target: str) -> InputError:
    """The innermost cause of a failed compilation, with the line of source that it points at."""
    text = _WRAPPING.sub("", _COLOUR.sub("", str(error)))
    for path, line in _PLACE.findall(text):
        if not _NOT_THE_USERS.search(path):
            source = linecache.getline(path, int(line)).strip()
            return InputError(
                f"{path}, line {line}: cannot compile `{source}` for {target}: {_cause(text, error)}"
            )
    cause = "the fitness function must return a number" if _NOT_A_NUMBER.search(text) else _cause(text, error)
    return InputError(f"cannot compile the kernel for {target}: {cause}")
