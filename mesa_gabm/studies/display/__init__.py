"""A study's tables as words and plots."""
