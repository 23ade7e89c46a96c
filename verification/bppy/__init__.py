"""BPpy programs as `bp` programs. BPpy is loaded by the user's code, and never from here."""
