"""Cleans text, names, numbers and identifiers, once, on the way in."""
