"""What all parts share: safe reading and writing of files, loading users' code, and the budget."""

from bpfiles.budget import LimitReached
from bpfiles.errors import InputError

__all__ = ["InputError", "LimitReached"]
