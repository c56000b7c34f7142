"""The errors that users can fix."""


class InputError(ValueError):
    """Data, a parameter or a folder that cannot be used. The message names the cause."""


class ServerUnavailable(ConnectionError):
    """A server that is down or refuses the key. It stops a study, since every run would fail in turn."""
