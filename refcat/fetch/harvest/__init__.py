"""`crossref:since=DATE`: a local copy of the works that Crossref has indexed since a day, kept up to date."""
