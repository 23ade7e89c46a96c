"""Lists of rules over the facts of a board, evolved without solving it."""
