"""The steps that a reference goes through, in order: clean, citing, exact, search, scoring, verifying, leftovers."""
