"""Runs and batches: from a config to a folder that holds a confirmed champion, and back.

`running` drives one search and `conclusion` ends it; `plans`, `batches` and `jobs` do many. They
know a game or a plant only through its task, from `bpevo.subjects`.
"""
