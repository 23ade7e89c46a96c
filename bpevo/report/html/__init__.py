"""Results as self-contained HTML, for a file or a notebook."""
