"""A module for each way of handing results over."""
