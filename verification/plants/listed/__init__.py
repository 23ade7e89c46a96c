"""A plant's states listed one by one, and the best controller on that graph."""
