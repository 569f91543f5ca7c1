"""Private building blocks that every layer shares."""
