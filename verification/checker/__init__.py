"""The model checker for any behavioral program."""
