import polars as pl

from refcat.catalog import naming

IDENTS = {
    "PMID: 0123": "pmid:123",
    "pmcid:7654": "pmcid:PMC7654",
    "PMC7654": "pmcid:PMC7654",
    "W602": "openalex:W602",
    "arXiv:2101.00001v2": "arxiv:2101.00001v2",
    "jstor:12345": "jstor:12345",
    "hdl:1721.1/5": "hdl:1721.1/5",
    "ssrn:123": "ssrn:123",
    "isbn:0-306-40615-2": "isbn:9780306406157",
    "https://doi.org/10.5555/A": "doi:10.5555/a",
    "release_w602abc": "w602abc",
    "OL1W": None,
}


def idents(names):
    return naming.typed_idents(pl.Series(list(names), dtype=pl.String))["value"].to_list()


def test_names_that_state_their_scheme_are_not_read_one_by_one(monkeypatch):
    monkeypatch.delattr(naming, "read_identifier")
    assert idents(IDENTS) == list(IDENTS.values())


def test_an_address_is_read_and_what_is_no_identifier_stays():
    assert idents(["https://pubmed.ncbi.nlm.nih.gov/123/", "pmid:none", "pmc0"]) == ["pmid:123", "pmid:none", "pmc0"]
    assert idents([]) == []
