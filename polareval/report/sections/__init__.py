"""A module for each of the reader's questions."""
