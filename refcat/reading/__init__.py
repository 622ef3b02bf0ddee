"""Runs a source over its files in parallel, and accounts for all that is in them."""
