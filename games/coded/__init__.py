"""Games that are written in Python, OpenSpiel's among them."""
