"""References to web pages, and their captures in the Wayback Machine."""
