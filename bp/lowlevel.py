"""The runtime's parts, for tools that drive b-threads themselves, as the model checker does."""

__all__ = []
