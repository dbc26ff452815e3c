"""The enrolled people on disk, and everything that reads or changes them."""
