"""Plants: programs with events that may be blocked. Their best controllers, and others' proofs."""
