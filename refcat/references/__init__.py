"""Prepares references for matching."""
