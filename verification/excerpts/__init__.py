"""Bounded parts of a program's state graph, as text, for a reader to step through."""
