"""Explaining a player: what its rules do, why it made a move, and names for its threads."""
