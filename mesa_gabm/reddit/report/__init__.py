"""Reddit's data and runs in words and figures."""
