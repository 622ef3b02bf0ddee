"""Groups the unmatched references that cite one work, which no catalog has."""
