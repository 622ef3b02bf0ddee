"""One module per provider, and the registry of them."""
