# One optimal program for either side opening.
format: 1
first: both
grammar: {contexts: 24}
