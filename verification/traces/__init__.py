"""Traces as files, their replay, and the runs of a program."""
