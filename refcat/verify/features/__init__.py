"""What a reference and a record have in common, field by field. Nothing here decides."""
