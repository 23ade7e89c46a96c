"""`python -m bpevo`."""

from bpevo.cli import main

if __name__ == "__main__":
    main()
