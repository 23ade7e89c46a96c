"""Telling when two states are the same, copying one, and reading the code that this rests on."""
