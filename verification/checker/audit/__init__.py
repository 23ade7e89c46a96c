"""The second line: plain runs, with no cache and no merging, where the search has left no trace."""
