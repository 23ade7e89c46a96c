"""Results as text for a terminal."""

import importlib
import random

# Rich draws from the global generator as it loads, which is during the caller's first call.
_state = random.getstate()
importlib.import_module("rich.style")
random.setstate(_state)
