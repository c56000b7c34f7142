"""The errors that users can fix."""


class InputError(ValueError):
    """Data, a parameter or a folder that cannot be used. The message names the cause."""


class ServerUnavailable(ConnectionError):
    """A server that is down or refuses the key. It stops a study, since every run would fail in turn."""


class TokenCapReached(InputError):
    """The next request could pass the cap on tokens. It stops a study, whose runs share one cap."""


class NothingWritten(InputError):
    """Every attempt at one text was refused or empty."""


STOPS_A_STUDY = (ServerUnavailable, TokenCapReached)


class UnusedSetting(InputError, UserWarning):
    """A setting that no selector of the run has a use for.

    Commands refuse it. In Python it is a warning, since a sweep crosses every selector with every beta.
    """
