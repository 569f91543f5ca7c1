"""Conditions under which the loss is high."""
