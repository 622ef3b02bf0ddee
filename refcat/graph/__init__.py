"""From decisions to the rows of the graph."""
