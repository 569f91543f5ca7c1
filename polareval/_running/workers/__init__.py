"""Fitting in other processes and on other machines."""
