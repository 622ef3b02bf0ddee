"""Keys, the catalog's index of them, and the joins that pair references with records."""
