"""What each of a player's rules does, and why it made a move."""
