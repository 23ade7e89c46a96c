"""The problem of a game in Python or of OpenSpiel: a list of rules over its facts."""
