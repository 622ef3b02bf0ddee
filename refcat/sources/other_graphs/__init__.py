"""Other citation graphs, which are read only to compare ours with."""
