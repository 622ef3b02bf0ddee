"""A snapshot's layout and manifest, and reading them."""
