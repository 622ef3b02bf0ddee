"""Decides whether a pair is a link, and says why."""
