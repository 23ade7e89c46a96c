"""Telling when two states are the same, and copying a b-thread's state."""
