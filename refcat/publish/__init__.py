"""Checks a finished graph, compares it with the last, publishes it, and cleans up."""
