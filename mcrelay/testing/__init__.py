"""Property checks for rules and models, on Hypothesis. docs/testing.md has examples."""

from mcrelay.errors import optional

optional("hypothesis", "testing")

from mcrelay.testing.checking import check  # noqa: E402
from mcrelay.testing.failures import PropertyError, Slot  # noqa: E402
from mcrelay.testing.strategies import buffers, channels, scenarios, snrs  # noqa: E402

__all__ = ["PropertyError", "Slot", "buffers", "channels", "check", "scenarios", "snrs"]
