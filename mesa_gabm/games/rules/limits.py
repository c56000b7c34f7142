"""The largest games that are accepted. docs/reference/game-rules.md states them."""

MOST_PLAYERS = 100_000
MOST_ROUNDS = 10_000
MOST_MATCHES = 10_000
MOST_STAGES = 1_000
MOST_CONTINUATION = 0.999
MOST_POINTS = 10**9
MOST_PLAYS = 5_000_000
LONGEST_MEMORY = 40
# With fewer answers, an odd pattern in human data may be chance, and is not refused.
ENOUGH_ANSWERS = 30
