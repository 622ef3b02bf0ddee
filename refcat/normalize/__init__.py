"""Normalises text, names, numbers and identifiers, once, when records and references are read."""
