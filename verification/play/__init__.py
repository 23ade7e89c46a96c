"""Walking a player's games: the engines, their verdicts, comparisons and agents."""
