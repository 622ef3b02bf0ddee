"""Lists of references as people keep them: plain text, BibTeX, RIS, CSL-JSON and tables."""
