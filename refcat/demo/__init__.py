"""A small sample in the real formats, for every input. All its works, people and addresses are invented."""

from pathlib import Path

from refcat.settings import Settings

SAMPLE = Path(__file__).with_name("sample")


def demo_settings(data_dir: str) -> Settings:
    return Settings(
        data_dir=data_dir,
        releases=(str(SAMPLE / "releases.jsonl"),),
        refs=(str(SAMPLE / "refs.jsonl"),),
        crossref=(str(SAMPLE / "crossref.json"),),
        pubmed=(str(SAMPLE / "pubmed"),),
        jats=(str(SAMPLE / "jats"),),
        datacite=(str(SAMPLE / "datacite.jsonl"),),
        arxiv=(str(SAMPLE / "arxiv.jsonl"),),
        openalex=(str(SAMPLE / "openalex"),),
        grobid=(str(SAMPLE / "grobid"),),
        wikipedia=(str(SAMPLE / "wikipedia.tsv"), str(SAMPLE / "enwiki-pages-articles.xml")),
        openlibrary=(str(SAMPLE / "openlibrary.txt"),),
        cdx=(str(SAMPLE / "captures.cdx"),),
        overlap_with=(str(SAMPLE / "coci.csv"),),
        overrides=(str(SAMPLE / "overrides.csv"),),
        processes=1,  # starting more would take longer than the work
    )
