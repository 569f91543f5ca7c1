"""A module per check."""
