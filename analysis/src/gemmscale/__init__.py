"""Tables and scaling figures from gemmscale's result files."""

from typing import TYPE_CHECKING, Any

from gemmscale.messages import InputError
from gemmscale.version import VERSION as __version__

__all__ = ["InputError", "__version__", "load"]

if TYPE_CHECKING:
    from gemmscale.loading import load
else:

    def __getattr__(name: str) -> Any:
        """Import NumPy only on demand, so that the command can first choose which one."""
        if name != "load":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from gemmscale.loading import load

        return load

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
