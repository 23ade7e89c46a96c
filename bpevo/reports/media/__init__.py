"""The ways to draw blocks: in a terminal, as HTML, as LaTeX, and as figures for a paper."""
