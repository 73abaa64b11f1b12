"""Tables and scaling figures from gemmscale's result files."""

from gemmscale.messages import InputError
from gemmscale.study import load
from gemmscale.version import VERSION as __version__

__all__ = ["InputError", "__version__", "load"]
