"""A program's states and the steps between them, worked out on demand."""
