"""All of the page but the tabs of one run."""
