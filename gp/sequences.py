"""The former name of `gp.variation`."""

from gp.variation import added, below, grafted, inserted, pick, pooled, replaced

__all__ = ["added", "below", "grafted", "inserted", "pick", "pooled", "replaced"]
