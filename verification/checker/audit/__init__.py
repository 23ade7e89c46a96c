"""Testing a search against plain runs, which cache and merge nothing, in untouched processes."""
