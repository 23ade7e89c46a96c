"""What is asked of a state graph: hangs, liveness, goals and probabilities."""
