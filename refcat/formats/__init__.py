"""Bytes to rows: compression, archives, lines, JSON, XML, CSV and Parquet. Nothing here knows a provider."""
