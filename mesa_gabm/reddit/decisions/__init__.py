"""One file for each kind of decision: how it is put to a user, and how its real cases are found."""
