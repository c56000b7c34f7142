"""Who plays: populations, their rates, the decisions put to them, and the sessions in which they meet."""
