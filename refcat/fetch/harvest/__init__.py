"""`crossref:since=DATE` and `crossref:filter=FILTER`: a local copy of some of Crossref's works, kept up to date."""
