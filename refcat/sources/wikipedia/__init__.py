"""Citations in Wikipedia's articles."""
