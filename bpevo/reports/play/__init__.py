"""Players and their games, in words and on boards."""
