"""What a study may conclude from its runs."""
