"""One colour for each condition, in every plot."""

# The Okabe-Ito palette, which colour-blind readers can tell apart.
COLOURS = {
    "autonomous": "#D55E00",
    "informed": "#E69F00",
    "counted": "#56B4E9",
    "solved": "#0072B2",
    "bayesian": "#0072B2",
    "human-like": "#009E73",
    "llm-like": "#CC79A7",
    "puppeteered": "#666666",
    "puppeteered baseline": "#AAAAAA",
    "humans": "#000000",
}


def colour_of(condition: str) -> str:
    return COLOURS.get(condition, "#882255")


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics."""
    return text.replace("$", r"\$")
