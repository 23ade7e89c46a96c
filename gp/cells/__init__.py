"""The problem of a board game: programs that list cells, scored by the kernel."""
