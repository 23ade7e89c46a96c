"""The old name of `Budget`."""

from bpfiles import Budget as Limits  # noqa: F401
