"""Runs partition functions in parallel, and remembers what they wrote."""
