"""The steps that a reference goes through: cleaning, then matching by identifier, to papers, books and web pages."""
