"""Output of a `Report` to the terminal and to files."""
