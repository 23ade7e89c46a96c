"""What is asked of a state graph: endings, hangs, liveness, goals and probabilities."""
