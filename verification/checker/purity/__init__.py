"""Watching that each step of a program is pure, so that its result may be cached."""
