"""`python -m bpevo`."""

import os
import sys

if __name__ == "__main__":
    # Python puts the working folder first, where a user's `queue.py` would hide the one we need.
    if sys.path[0] == os.getcwd():
        sys.path.append(sys.path.pop(0))
    from bpevo.cli import main

    main()
