"""What users come to: feeds, moderation, and what can be done to them."""
