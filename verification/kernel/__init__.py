"""The compiled verifier of player files, which is also evolution's fitness function."""

from verification.kernel.kernel import Assessment, Kernel

__all__ = ["Assessment", "Kernel"]
