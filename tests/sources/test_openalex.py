import io
import json
from datetime import date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from refcat.errors import RefcatError
from refcat.sources.openalex import SOURCE
from tests.sources.reader import gz, json_lines

W = "https://openalex.org/W"
WORK = {
    "id": f"{W}1",
    "doi": "https://doi.org/10.5555/A",
    "title": "Tidal bores",
    "type": "review",
    "publication_year": 2020,
    "publication_date": "2020-03-04",
    "updated_date": "1970-01-02T00:00:05.123456",
    "ids": {"pmid": "https://pubmed.ncbi.nlm.nih.gov/7", "pmcid": "https://www.ncbi.nlm.nih.gov/pmc/articles/12"},
    "biblio": {"volume": "3", "issue": None, "first_page": "7", "last_page": "9"},
    "authorships": [
        {"author": {"display_name": "Åsa Holm", "orcid": "https://orcid.org/0000-0000-5555-001X"}, "countries": ["SE"]},
        {"author": None, "raw_author_name": "T. Vask"},
    ],
    "primary_location": {"source": {"display_name": "Tides", "issn_l": "5555-0011", "type": "journal"}},
    "referenced_works": [f"{W}2", f"{W}3"],
}


def parquet(table, **options):
    content = io.BytesIO()
    pq.write_table(table, content, **options)
    return content.getvalue()


TYPED = pa.Table.from_pylist([WORK]).drop_columns(["ids", "publication_date", "updated_date"])
TYPED = TYPED.append_column("ids", pa.array([list(WORK["ids"].items())], pa.map_(pa.string(), pa.string())))
TYPED = TYPED.append_column("publication_date", [[date(2020, 3, 4)]])
TYPED = TYPED.append_column("updated_date", pa.array([datetime(1970, 1, 2, 0, 0, 5)], pa.timestamp("us", "UTC")))
LAYOUTS = {
    "lines": gz(json_lines([WORK])),
    "a page": json.dumps({"meta": {"count": 1}, "results": [WORK], "group_by": []}),
    "one work": json.dumps(WORK, indent=2),
    "Parquet": parquet(pa.Table.from_pylist([WORK]), use_compliant_nested_type=False),
    "Parquet with a map and dates": parquet(TYPED),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_record_and_links(read, layout):
    found = read(SOURCE, LAYOUTS[layout])
    assert found.records == [
        {
            **{"ident": "openalex:W1", "openalex": "W1", "doi": "10.5555/a", "pmid": "7", "pmcid": "PMC12"},
            **{"revision": 86405, "type": "article-journal", "stage": "published", "title": "Tidal bores"},
            **{"authors": ["Åsa Holm", "T. Vask"], "orcids": ["0000-0000-5555-001X"], "year": 2020},
            **{"date": "2020-03-04", "container": "Tides", "issn": "5555-0011", "volume": "3", "pages": "7-9"},
            **{"author_orcids": ["0000-0000-5555-001X", None], "issns": ["5555-0011"]},
        }
    ]
    citing = {"source_ident": "openalex:W1", "source_year": 2020, "source_stage": "published", "provenance": "openalex"}
    assert found.references == [citing | {"index": 1, "openalex": "W2"}, citing | {"index": 2, "openalex": "W3"}]


@pytest.mark.parametrize("encode", [json_lines, lambda rows: parquet(pa.Table.from_pylist(rows))])
def test_a_work_needs_nothing_but_its_id(read, encode):
    found = read(
        SOURCE, encode([{"id": f"{W}{n}" if n else "https://openalex.org/A1", "title": None} for n in range(4)])
    )
    assert [record["ident"] for record in found.records] == ["openalex:W1", "openalex:W2", "openalex:W3"]
    assert found.rejected == [("", 1, "no OpenAlex work id")]


def test_types_and_venues(read):
    repository = {"source": {"display_name": "arXiv", "type": "repository"}}
    on_arxiv = repository | {"landing_page_url": "http://arxiv.org/abs/2001.99901v2"}
    works = [
        {"type": "paratext"},
        {"type": "article", "is_paratext": True},
        {"type": "article", "primary_location": {"raw_type": "proceedings-article", "raw_source_name": "Tides 2020"}},
        {"type": "preprint", "primary_location": on_arxiv},
        {"type": "article", "doi": "10.5555/published", "primary_location": on_arxiv},
    ]
    records = read(SOURCE, json_lines({"id": f"W{n}"} | work for n, work in enumerate(works, 1))).records
    assert [tuple(map(record.get, ("type", "stage", "container", "arxiv"))) for record in records] == [
        ("stub", "published", None, None),
        ("stub", "published", None, None),
        ("paper-conference", "published", "Tides 2020", None),
        ("article", "submitted", None, "2001.99901"),
        (None, "published", None, None),
    ]


@pytest.mark.parametrize(
    "deleted",
    [f"work_id,deleted_date\n{W}1,1970-01-02\n", '\ufeff"Deleted_Date";"Work_ID"\r\n;\r\n"1970-01-02";"W1"\r\n\r\n'],
)
def test_a_deletion_outranks_an_update_of_its_day_but_no_later_one(read, deleted):
    restored = WORK | {"updated_date": "1970-01-03"}
    deletion, before, after = read(SOURCE, gz(deleted.encode()), json_lines([WORK, restored])).records
    assert (deletion["ident"], deletion["deleted"]) == ("openalex:W1", True)
    assert before["revision"] < deletion["revision"] < after["revision"]


def test_an_old_merge_is_a_redirect(read):
    (record,) = read(SOURCE, "merge_date,id,merge_into_id\n2023-04-13,W1,W2\n").records
    assert (record["ident"], record["redirect"], "deleted" in record) == ("openalex:W1", "openalex:W2", False)


def test_other_parquet_is_refused(read):
    with pytest.raises(RefcatError, match="not a file of OpenAlex works"):
        read(SOURCE, parquet(pa.table({"citing": ["10.5555/a"]})))
