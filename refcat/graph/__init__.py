"""From matched references to the rows of the graph."""
