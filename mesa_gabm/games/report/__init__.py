"""The games' runs in words and figures."""
