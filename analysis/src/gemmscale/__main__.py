"""`python -m gemmscale`."""

import sys

from gemmscale.cli import main

sys.exit(main())
