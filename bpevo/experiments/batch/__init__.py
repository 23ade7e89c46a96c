"""A batch: every variant of a config on every seed, and the statistics that compare them."""
