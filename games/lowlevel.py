"""The compiled side of boards, for other compiled code. Importing it loads Numba."""

__all__ = []
