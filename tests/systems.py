"""For tests that only some systems can run."""

import sys

import pytest

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="needs the signals, modes, links or locks of POSIX"
)
