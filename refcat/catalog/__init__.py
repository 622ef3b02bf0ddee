"""The things that can be cited, one record each."""
