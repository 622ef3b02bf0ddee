import json

import pytest

from refcat.errors import RefcatError
from refcat.sources.datacite import SOURCE
from tests.sources.reader import gz, json_lines, tar


def related(how, value, scheme="DOI"):
    return {"relationType": how, "relatedIdentifier": value, "relatedIdentifierType": scheme}


def flat(doi="10.5555/d", *relations, kind="Dataset", **more):
    return {"doi": doi, "types": {"resourceTypeGeneral": kind}, "relatedIdentifiers": list(relations), **more}


def wrapped(attributes):
    return {"id": attributes["doi"], "type": "dois", "attributes": attributes, "relationships": {}}


WHOLE = flat(
    "10.5555/A",
    related("Cites", "10.5555/b"),
    kind="JournalArticle",
    titles=[{"title": "A survey", "titleType": "Subtitle"}, {"title": "\n  Tidal\n  bores"}],
    creators=[
        {
            **{"name": "Holm, Åsa", "givenName": "Åsa", "familyName": "Holm"},
            "nameIdentifiers": [{"nameIdentifier": "https://orcid.org/0000-0000-5555-001X"}],
        },
        {"name": "Tide Group", "nameIdentifiers": [{"nameIdentifier": "0000-0004-5555-0000"}]},
    ],
    publicationYear=2020,
    dates=[{"date": "2001", "dateType": "Collected"}, {"date": "2020-03-04T10:00:00Z", "dateType": "Issued"}],
    publisher="Skerry Press",
    version="2.1",
    container={"title": "Tides", "identifier": "55550011", "identifierType": "ISSN", "volume": "3", "firstPage": "7"},
    updated="1970-01-02T00:00:05.000Z",
    state="findable",
    isActive=True,
)
RESPELLED = WHOLE | {"publisher": {"name": "Skerry Press"}, "publicationYear": "2020"}


@pytest.mark.parametrize(
    "content",
    [
        json_lines([WHOLE]),
        json_lines([wrapped(RESPELLED)]),
        json.dumps({"data": wrapped(WHOLE)}),
        json.dumps({"data": [wrapped(RESPELLED)], "meta": {"total": 1}, "links": {}}, indent=1),
    ],
    ids=["flat", "wrapped", "one from the API", "a page"],
)
def test_every_layout_gives_the_same_record(read, content):
    found = read(SOURCE, content)
    assert found.records == [
        {
            **{"ident": "doi:10.5555/a", "doi": "10.5555/a", "revision": 86405, "type": "article-journal"},
            **{"stage": "published", "title": "Tidal bores", "subtitle": "A survey", "edition": "2.1"},
            **{"authors": ["Åsa Holm", "Tide Group"], "surnames": ["Holm", None], "orcids": ["0000-0000-5555-001X"]},
            **{"year": 2020, "date": "2020-03-04", "publisher": "Skerry Press"},
            **{"container": "Tides", "issn": "5555-0011", "volume": "3", "pages": "7"},
            **{"author_orcids": ["0000-0000-5555-001X", None], "issns": ["5555-0011"]},
        }
    ]
    assert [reference["doi"] for reference in found.references] == ["10.5555/b"]


def test_layouts_may_be_mixed_in_one_file(read):
    first, *others = read(SOURCE, json_lines([WHOLE, wrapped(RESPELLED), wrapped(WHOLE), RESPELLED])).records
    assert others == [first] * 3


def test_citations_go_in_both_directions(read):
    record = flat(
        "10.5555/d",
        related("IsCitedBy", " https://doi.org/10.5555/Paper\n", "URL"),
        related("References", "doi:10.5555/b"),
        related("Cites", "12", "PMID"),
        related("References", "http://example.org/c", "DOI"),
        related("References", "2020Tide....1V", "bibcode"),
        related("IsReferencedBy", "arXiv:2001.99901v2", "arXiv"),
        related("IsCitedBy", "http://example.org/landing-page", "URL"),
        *(related(how, "10.5555/other") for how in ("IsSupplementTo", "IsPartOf", "IsDerivedFrom")),
        publicationYear=2020,
        relatedItems=[{"relationType": "Cites", "relatedItemIdentifier": {"relatedItemIdentifier": "10.5555/item"}}],
    )
    found = read(SOURCE, json_lines([record]))
    own = {"source_ident": "doi:10.5555/d", "source_year": 2020, "source_stage": "published", "provenance": "datacite"}
    assert found.references == [
        own | {"index": 1, "doi": "doi:10.5555/b"},
        own | {"index": 2, "pmid": "12"},
        own | {"index": 3, "url": "http://example.org/c"},
        own | {"index": 4, "unstructured": "2020Tide....1V"},
        own | {"index": 5, "doi": "10.5555/item"},
        {"source_ident": "doi:10.5555/paper", "provenance": "datacite", "doi": "10.5555/d"},
        {"source_ident": "arxiv:2001.99901", "provenance": "datacite", "doi": "10.5555/d"},
    ]
    assert "relations" not in found.records[0]


def test_a_version_elsewhere_is_believed_only_of_a_publication_that_names_one(read):
    records = [
        flat("10.5555/v1", related("IsVersionOf", "10.5555/Concept"), related("IsIdenticalTo", "10.5555/v1")),
        flat("10.5555/data", related("IsVersionOf", "10.55551/paper")),
        flat("10.5555/copy", related("IsIdenticalTo", "10.55551/paper"), kind="JournalArticle"),
        flat("10.5555/thesis", *(related("IsVersionOf", f"10.55551/{n}") for n in "ab"), kind="Dissertation"),
        flat("10.48550/arXiv.2001.99901", related("IsVersionOf", "10.55551/paper"), kind="Text"),
    ]
    found = read(SOURCE, json_lines(records)).records
    assert [[tuple(each.values()) for each in record.get("relations", ())] for record in found] == [
        [("version", "doi:10.5555/concept")],
        [],
        [("identical", "doi:10.55551/paper")],
        [],
        [("version", "doi:10.55551/paper")],
    ]
    assert (found[-1]["arxiv"], found[-1]["stage"]) == ("2001.99901", "submitted")


def test_a_download_keeps_all_the_datasets_that_it_lists(read):
    download = flat("10.5555/dl.1", *(related("References", f"10.5555/{n}") for n in range(30_000)))
    assert read(SOURCE, json_lines([download])).counts["references"] == 30_000


def test_withdrawn_dois_are_deletions_in_the_records_and_in_the_list_of_states(read):
    records = [flat("10.5555/a", related("Cites", "10.5555/z"), isActive=False), flat("10.5555/b", state="registered")]
    states = 'doi,state,client_id,updated\n10.5555/c,findable,x,2026-01-01\n"10.5555/D,1",registered,x,1970-01-02\n'
    members = {"2026-01.csv.gz": states.encode(), "part_0000.jsonl.gz": json_lines(records), "part_0001.jsonl.gz": b""}
    found = read(SOURCE, tar({f"dois/updated_2026-01/{name}": gz(data) for name, data in members.items()}))
    assert [(record["ident"], record["deleted"], record["revision"]) for record in found.records] == [
        ("doi:10.5555/d,1", True, 86400),
        ("doi:10.5555/a", True, 0),
        ("doi:10.5555/b", True, 0),
    ]
    assert not found.counts["references"] and not found.rejected


def test_another_sources_file_is_refused(read):
    with pytest.raises(RefcatError, match="not a file of DataCite records"):
        read(SOURCE, json_lines([{"id": "https://openalex.org/W1", "doi": "https://doi.org/10.5555/a"}]))


@pytest.mark.parametrize("nameless", [{}, {"name": " "}, {"givenName": "", "familyName": ""}, {"name": "(:unav)"}])
def test_a_creator_without_a_name_is_left_out(read, nameless):
    holm, group = {"givenName": "Åsa", "familyName": "Holm"}, {"name": "Tide Group", "givenName": "", "familyName": ""}
    lists = [[nameless, holm], [holm, nameless], [nameless], [group]]
    found = read(SOURCE, json_lines(flat(f"10.5555/{n}", creators=creators) for n, creators in enumerate(lists)))
    assert [record.get("authors") for record in found.records] == [["Åsa Holm"], ["Åsa Holm"], None, ["Tide Group"]]
    assert [record.get("surnames") for record in found.records[:3]] == [["Holm"], ["Holm"], None]
