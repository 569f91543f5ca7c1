"""The forms that a formula can take, and the influence and resamples that each gives."""
