"""Walking a player's games: its exact figures, its duels, and sampled games."""
