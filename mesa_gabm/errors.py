"""The errors that users can fix."""


class InputError(ValueError):
    """Data, a parameter or a folder that cannot be used. The message names the cause."""


class ServerUnavailable(ConnectionError):
    """A server that is down or refuses the key. It stops a study, since every run would fail in turn."""


class UnusedSetting(InputError, UserWarning):
    """A setting that no selector of the run has a use for.

    Commands refuse it. In Python it is a warning, since a sweep crosses every selector with every beta.
    """
