"""The bulk files, as fatcat's reader of references needs them."""

import json
import re

import pyarrow as pa
import pytest
import requests

from tests.exports.opensearch import opensearch
from tests.support import biblioref, raw_ref, refcat, release, write_lines

CITING, DRAFT, ARTICLE, ORIGINAL = (letter * 26 for letter in "cdao")
PAGE, CAPTURED = (
    "http://kept.example.org/page",
    "https://web.archive.org/web/20100101000000/http://kept.example.org/page",
)
LONG_TITLE = "潮" * 84  # as long as Wikipedia allows
LONG_DOI = "10.5555/" + "long" * 30

_KEYWORD = {"type": "keyword", "normalizer": "lowercase"}
# The fields and types of fatcat's index.
MAPPING = {
    **dict.fromkeys(("source_release_ident", "source_work_ident", "source_release_stage"), _KEYWORD),
    **dict.fromkeys(("source_wikipedia_article", "match_provenance", "match_status", "match_reason"), _KEYWORD),
    **dict.fromkeys(
        ("target_release_ident", "target_work_ident", "target_openlibrary_work", "target_url_surt"), _KEYWORD
    ),
    **dict.fromkeys(("ref_key", "ref_locator"), _KEYWORD | {"index": False}),
    "source_year": {"type": "integer"},
    "ref_index": {"type": "integer", "index": False},
    "indexed_ts": {"type": "date"},
    "target_unstructured": {"type": "text", "index": False},
    "target_csl": {"type": "object", "enabled": False},
}


def work(ident):
    return "w" + ident[1:]


def _write_inputs(folder):
    names = {CITING: "citing", DRAFT: "draft", ARTICLE: "article", ORIGINAL: "original"}
    releases = [
        release(ident, f"The {name}", ["Tova Vask"], doi=f"10.5555/{name}", work_id=work(ident))
        for ident, name in names.items()
    ]

    def crossref(doi, title, **fields):
        return {"DOI": doi, "type": "journal-article", "title": [title], **fields}

    def related(kind, doi):
        return {kind: [{"id": doi, "id-type": "doi"}]}

    works = [
        crossref(
            "10.5555/draft",
            "The draft",
            author=[{"name": "Tova Vask"}],
            relation=related("is-preprint-of", "10.5555/article"),
        ),
        crossref("10.5555/copy", "The original", relation=related("is-identical-to", "10.5555/original")),
        crossref("10.5555/new", "Tides <i>today</i>", reference=[{"key": "1", "DOI": "10.5555/article"}]),
        crossref(LONG_DOI, "Long"),
    ]
    cited = [{"doi": f"10.5555/{name}"} for name in ("draft", "copy", "new")]
    cited += [{"isbn": "0306406152"}, {"url": PAGE}, {"url": "http://lost.example.org/"}, {"unstructured": "Notes"}]
    refs = [
        raw_ref(CITING, index=index, cited_in=2010, **biblio) | {"key": " "} for index, biblio in enumerate(cited, 1)
    ]
    refs += [raw_ref(ident, doi="10.5555/original", cited_in=year) for ident, year in ((DRAFT, 2011), (ARTICLE, 2012))]
    book = {
        "key": "/books/OL1M",
        "title": "The ledger of towns",
        "isbn_10": ["0306406152"],
        "works": [{"key": "/works/OL7W"}],
    }
    (folder / "openlibrary").write_text(f"/type/edition\t/books/OL1M\t1\t2020\t{json.dumps(book)}\n")
    (folder / "cdx").write_text(f"org,example,kept)/page 20100101000000 {PAGE} text/html 200 AAAA - - 10 0 a.warc.gz\n")
    (folder / "wikipedia").write_text(
        f"page_id\tpage_title\trev_id\ttimestamp\ttype\tid\n1\t{LONG_TITLE}\t2\t2015-01-01T00:00:00Z\tdoi\t{LONG_DOI}\n"
    )
    for name, lines in (("releases", releases), ("crossref", works), ("refs", refs)):
        write_lines(folder / name, lines)
    return [f"--{path.name}={path}" for path in folder.iterdir()]


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    options, folder = _write_inputs(tmp_path_factory.mktemp("inputs")), tmp_path_factory.mktemp("out")
    refcat("build", "--data-dir", folder, *options, "--export=elasticsearch", "--workers=1")
    return folder


@pytest.fixture(scope="module")
def bulk(data_dir):
    return b"".join(pa.input_stream(path).read() for path in sorted(data_dir.glob("current/elasticsearch/*")))


@pytest.fixture(scope="module")
def documents(bulk):
    lines = list(map(json.loads, bulk.splitlines()))
    return {action["index"]["_id"]: document for action, document in zip(lines[::2], lines[1::2], strict=True)}


def test_every_ident_is_fatcats_and_no_row_is_blank(data_dir, documents):
    assert len(documents) == len(biblioref(data_dir)) - 1  # fatcat lacks the citing release 10.5555/new
    for name, document in documents.items():
        assert len(name.encode()) <= 512
        assert document.keys() <= {*MAPPING, "target_url"} - {"ref_key"}
        assert all(re.fullmatch("[a-z2-7]{26}", value) for field, value in document.items() if field.endswith("_ident"))
        assert ("target_release_ident" in document) != ("target_unstructured" in document)


def test_works_that_were_merged_keep_fatcats_idents(data_dir, documents):
    assert len({row["source_work_ident"] for row in biblioref(data_dir) if row.get("source_year", 0) > 2010}) == 1
    for document in documents.values():
        for side in ("source", "target"):
            if ident := document.get(f"{side}_release_ident"):
                assert document[f"{side}_work_ident"] == work(ident)


def test_each_kind_of_target_can_be_shown(documents):
    draft, copy, new, book, kept, lost, unmatched = (documents[f"{CITING}_{index}"] for index in range(1, 8))
    assert (draft["target_release_ident"], copy["target_release_ident"]) == (DRAFT, ORIGINAL)
    assert new["target_unstructured"] == "Tides today. DOI 10.5555/new"
    assert (book["target_openlibrary_work"], book["target_unstructured"]) == ("OL7W", "The ledger of towns. OL7W")
    assert (kept["target_url"], kept["target_unstructured"]) == (CAPTURED, PAGE)
    assert lost["target_url"] == lost["target_unstructured"] == "http://lost.example.org/"
    assert (unmatched["match_status"], unmatched["target_unstructured"]) == ("unmatched", "Notes")


def test_a_real_server_loads_it_and_answers_in_both_directions(bulk, documents):
    with opensearch() as server:
        index = f"{server}/fatcat_ref"
        requests.put(index, json={"mappings": {"properties": MAPPING}}).raise_for_status()
        loaded = requests.post(
            f"{index}/_bulk?refresh=true", bulk, headers={"Content-Type": "application/x-ndjson"}
        ).json()
        assert loaded["errors"] is False and len(loaded["items"]) == len(documents)

        def search(term, **options):
            answer = requests.post(f"{index}/_search", json={"query": {"bool": {"filter": {"term": term}}}, **options})
            return [hit["_source"] for hit in answer.json()["hits"]["hits"]]

        def inbound(**term):
            hits = search(term, sort={"source_year": "desc"}, collapse={"field": "source_work_ident"})
            return [hit["source_release_ident"] for hit in hits]

        for term in ({"source_release_ident": CITING}, {"source_work_ident": work(CITING)}):
            assert search(term, sort="ref_index") == [documents[f"{CITING}_{index}"] for index in range(1, 8)]
        assert len(search({"source_wikipedia_article": f"en:{LONG_TITLE}"})) == 1
        assert inbound(target_release_ident=ORIGINAL) == [ARTICLE, DRAFT, CITING]
        assert inbound(target_work_ident=work(DRAFT)) == inbound(target_openlibrary_work="OL7W") == [CITING]
