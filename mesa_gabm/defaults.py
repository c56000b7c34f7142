"""The defaults that `--help` shows. They stand apart, so that it loads none of the code that uses them."""

DEFAULT_LLM = "HuggingFaceTB/SmolLM2-360M-Instruct"
# The runs of a study that share batches in one process.
AT_ONCE = 32
# Of a calibration: the users in the rate test, the feeds that each sees, and the cases that a language model reads.
USERS, FEEDS, CASES = 5, 50, 40
