"""Questions to a built data directory."""
