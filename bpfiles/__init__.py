"""Safe YAML and JSON: errors with file and line, limits, and atomic writes."""

from bpfiles.budget import LimitReached
from bpfiles.errors import InputError

__all__ = ["InputError", "LimitReached"]
