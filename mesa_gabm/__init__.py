"""Mesa agents driven by language models, which act at human rates and still react to what they see."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mesa_gabm.public import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The public names load at the first use of one, so that `--help` waits for no heavy library."""
        if name == "__all__" or not name.startswith("_"):
            public = import_module("mesa_gabm.public")
            globals().update({own: getattr(public, own) for own in public.__all__}, __all__=public.__all__)
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*__getattr__("__all__"), *globals()})
