"""What a program leaves to the process that it runs in: set order, draws, and `python -O`.

A search sees one process, so it can prove nothing about a program that depends on these.
"""
