"""The tests of the signals and of a language model on a subreddit, and their folder."""
