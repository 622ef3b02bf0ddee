"""Takes references through identifiers, papers, books and web pages, in that order."""
