"""The registry of sources. The settings, the tasks, the credits and the precedence all follow from it."""

import importlib

from refcat.schema import RECORDS, REFERENCES
from refcat.sources.source import Source

# Modules that have a `SOURCE`. Where two sources describe a release or list a reference, the earlier one wins.
_MODULES = (
    "crossref",
    "pubmed",
    "jats",
    "datacite",
    "fatcat",
    "arxiv",
    "openalex",
    "snapshot",
    "raw_refs",
    "wikipedia.source",
    "grobid",
    "openlibrary",
    "cdx",
)

SOURCES: dict[str, Source] = {
    source.setting: source
    for source in (importlib.import_module(f"refcat.sources.{module}").SOURCE for module in _MODULES)
}
RECORD_SOURCES = tuple(setting for setting, source in SOURCES.items() if RECORDS in source.tables)
REFERENCE_SOURCES = tuple(setting for setting, source in SOURCES.items() if REFERENCES in source.tables)
