"""Games on a board, where marks make lines."""
