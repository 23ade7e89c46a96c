"""Bounded parts of a program's state graph, as text, for a reader to step through."""

from verification.excerpts.building import Excerpt
from verification.excerpts.making import check_with_excerpt, closed_loop_excerpt

__all__ = ["Excerpt", "check_with_excerpt", "closed_loop_excerpt"]
