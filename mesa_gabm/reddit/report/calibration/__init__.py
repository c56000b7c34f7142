"""The tests of a language model on a subreddit, and their folder."""
