"""The error that users can fix."""


class InputError(ValueError):
    """Data, a parameter or a folder that cannot be used. The message names the cause."""
