"""Search keys, and the catalog's index of them."""
