"""What antgpu raises and warns with."""


class InputError(ValueError):
    """A file, setting or request that cannot be used. The message is one line that names the cause."""


class InputWarning(UserWarning):
    """Input that can be used, but probably does not mean what was intended."""
