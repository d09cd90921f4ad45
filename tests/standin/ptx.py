"""Translate a PTX module with one kernel to C, and load it."""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from .instructions import translate

LOCAL, CONSTANT, OFFSET_BITS = 1, 2, 40
LONG_PTX = 2_000_000  # bytes, from which optimising takes longer than it saves
LOCAL_SIZE = r"\.local .*\[(\d+)\]"
# No contraction, so that the C rounds after every instruction, as PTX with `.rn` does.
COMPILE = ["gcc", "-w", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-shared", "-fPIC"]


def constant_tables(header):
    """The module's initialised arrays: their addresses as C, and their bytes."""
    addresses, contents = [], []
    for name, size, values in re.findall(r"\.b8 (\w+)\[(\d+)\](?: = \{([^}]*)\})?", header):
        addresses.append(f"const uint64_t {name} = {CONSTANT << OFFSET_BITS | len(contents)}ull;")
        given = [int(value) for value in values.split(",") if value.strip()]
        contents += given + [0] * (-(-int(size) // 16) * 16 - len(given))
    return addresses, contents


@cache
def parameters(ptx):
    """The kind and the bits of each of the kernel's parameters."""
    return re.findall(r"^\s*\.param \.([a-z])(\d+)", ptx, flags=re.MULTILINE)


def statement(text):
    if registers := re.fullmatch(r"\.reg \.\w+ (\w+)<(\d+)>", text):
        return f"uint64_t {', '.join(f'{registers[1]}{i} = POISON' for i in range(int(registers[2])))};"
    if registers := re.fullmatch(r"\.reg \.\w+ ([\w, ]+)", text):
        return f"uint64_t {registers[1]};"
    if depot := re.fullmatch(r"\.local .* (\w+)\[\d+\]", text):
        return f"const uint64_t {depot[1]} = {LOCAL << OFFSET_BITS}ull;"
    if guarded := re.fullmatch(r"@(!?\w+) (.*)", text):
        return f"if ({guarded[1]}) {{ {translate(guarded[2])} }}"
    if text.startswith(".pragma"):
        return ""
    return f"{text};" if text.endswith(":") or text in "{}" else translate(text)


def to_c(ptx):
    source = (
        re.sub(r"%(n?tid|n?ctaid)\.x", r"\1", re.sub(r"//.*", "", ptx)).replace("%", "").replace("$", "_")
    )
    header, _, entry = source.partition(".entry")
    if ".func" in source:
        raise NotImplementedError("a call that was not inlined")
    body = entry[entry.index("{") + 1 : entry.rindex("}")]
    body = re.sub(r"^\s*(\w+:|[{}])", r"\1;", body, flags=re.MULTILINE)
    addresses, contents = constant_tables(header)
    return "\n".join(
        [
            f"#define LOCAL_BYTES {sum(map(int, re.findall(LOCAL_SIZE, body)))}",
            f"#define CONSTANT_BYTES {','.join(map(str, contents or [0]))}",
            Path(__file__).with_name("runtime.h").read_text(),
            "static void kernel(const uint64_t *parameters, uint32_t nctaid, uint32_t ntid, uint32_t ctaid,",
            "                   uint32_t tid) {",
            *addresses,
            *(statement(" ".join(text.split())) for text in body.split(";") if text.strip()),
            "}",
        ]
    )


@cache
def load(ptx):
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/kernel.so"
        effort = "-O1" if len(ptx) < LONG_PTX else "-O0"
        subprocess.run(
            [*COMPILE, effort, "-xc", "-", "-o", library, "-lm"], input=to_c(ptx).encode(), check=True
        )
        launch = ctypes.CDLL(library).launch
    word, pointer = ctypes.c_uint64, ctypes.c_void_p
    launch.argtypes, launch.restype = [pointer, word, word, word, pointer, word, pointer], None
    return launch
