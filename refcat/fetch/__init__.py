"""Downloads the inputs that are named by URL or by dump."""
