"""Publishing, checking and comparing snapshots."""
