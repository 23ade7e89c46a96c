"""Configs, run folders, batches of seeds, and comparisons. Users reach them through `bpevo`."""
