"""A small invented sample in every input format."""
