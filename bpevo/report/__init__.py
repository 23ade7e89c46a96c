"""Results for a reader: in the terminal, as HTML and as LaTeX."""
