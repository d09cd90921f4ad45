"""How the command line writes an option that a message points to."""

import shlex

from antgpu.errors import Option


def as_flag(option: Option) -> str:
    flag = option.name.replace("_", "-")
    if isinstance(option.value, bool):
        return f"--{flag}" if option.value else f"--no-{flag}"
    return f"--{flag}" if option.value is None else f"--{flag} {shlex.quote(str(option.value))}"
