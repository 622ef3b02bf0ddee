"""Read-only queries on a snapshot: match, look-ups, explain, evaluate and diff."""
