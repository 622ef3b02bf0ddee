import pytest

from refcat.errors import RefcatError
from refcat.sources.jats import SOURCE
from tests.sources.reader import gz, tar, write_files, zipped, zstd

NAMES = "".join(
    f"<name><surname>{surname}</surname><given-names>{given}</given-names></name>"
    for surname, given in (("Vask", "TA"), ("Orlen", "P"))
)
CITING = ("source_ident", "source_year", "source_stage", "provenance", "index", "key")


def ids(**given):
    return "".join(f'<article-id pub-id-type="{kind}">{value}</article-id>' for kind, value in given.items())


def article(meta=None, refs=(), after="", kind="research-article"):
    listed = "".join(f"<ref>{ref}</ref>" for ref in refs)
    return (
        f'<article article-type="{kind}"><front><article-meta>{ids(doi="10.5555/a") if meta is None else meta}'
        f"</article-meta></front><back><ref-list>{listed}</ref-list></back>{after}</article>\n"
    )


def test_a_record_has_all_its_fields(read):
    whole = f"""<!DOCTYPE article PUBLIC "-//NLM//DTD JATS" "JATS-archivearticle1.dtd"><article><front>
      <journal-meta><journal-id journal-id-type="nlm-ta">J Coast Tides</journal-id>
        <journal-title-group><journal-title>Journal of Coastal Tides</journal-title>
          <abbrev-journal-title>JCT</abbrev-journal-title></journal-title-group>
        <issn pub-type="epub">5555-1111</issn><issn pub-type="ppub">5555-0011</issn>
        <publisher><publisher-name>Skerry Press</publisher-name></publisher></journal-meta>
      <article-meta><article-id pub-id-type="doi" specific-use="version">10.5555/a.2</article-id>
        {ids(pmc=12, pmid=7, doi="10.5555/A", **{"pmcid-ver": "PMC12.2"})}
        <title-group><article-title>CO<sub>2</sub>&ndash;rich<break/>tides<xref>*</xref></article-title>
          <subtitle>A survey</subtitle></title-group>
        <contrib-group><contrib contrib-type="author">
            <contrib-id contrib-id-type="orcid">http://orcid.org/0000-0000-5555-001X</contrib-id>
            <name><surname>Holm</surname><given-names>Åsa</given-names></name></contrib>
          <contrib contrib-type="author"><collab>Tide Group<contrib-group><contrib>{NAMES}</contrib></contrib-group>
            </collab></contrib><contrib contrib-type="editor">{NAMES}</contrib></contrib-group>
        <pub-date pub-type="pmc-release"><year>2022</year></pub-date>
        <pub-date pub-type="epub"><day>30</day><month>12</month><year>2019</year></pub-date>
        <pub-date pub-type="ppub"><month>2</month><year>2020</year></pub-date>
        <volume>12</volume><issue>3</issue><fpage>5</fpage><lpage>9</lpage><elocation-id>e17</elocation-id>
      </article-meta></front></article>"""
    assert read(SOURCE, whole).records == [
        {
            **{"ident": "pmcid:PMC12", "revision": 2, "pmid": "7", "doi": "10.5555/a", "pmcid": "PMC12"},
            **{"type": "article-journal", "stage": "published", "year": 2020, "other_year": 2019, "date": "2020-02"},
            **{"print_year": 2020, "online_year": 2019},
            **{"author_orcids": ["0000-0000-5555-001X", None], "issns": ["5555-0011", "5555-1111"]},
            **{"title": "CO2–rich tides", "subtitle": "A survey", "orcids": ["0000-0000-5555-001X"]},
            **{"authors": ["Åsa Holm", "Tide Group"], "surnames": ["Holm", None], "publisher": "Skerry Press"},
            **{"container": "Journal of Coastal Tides", "container_abbrev": "J Coast Tides", "issn": "5555-0011"},
            **{"container_aliases": ["JCT"], "volume": "12", "issue": "3", "pages": "5-9", "article_number": "e17"},
        }
    ]


TITLE = "<article-title>On <italic>bores</italic><tex-math>x</tex-math></article-title>"
FIELDS = f"{TITLE}<source>J Tides</source><year>1974a</year>"
READ_FIELDS = {"title": "On bores", "container": "J Tides", "year": 1974}
AUTHORS = {"authors": ["TA Vask", "P Orlen"]}
CITATIONS = {
    **{
        f"<{tag}><person-group>{NAMES}<etal/></person-group>{FIELDS}<volume>2</volume><fpage>7</fpage><lpage>9</lpage>"
        f'<pub-id pub-id-type="pmid">3</pub-id></{tag}>': [
            AUTHORS | READ_FIELDS | {"volume": "2", "pages": "7-9", "pmid": "3"}
        ]
        for tag in ("element-citation", "nlm-citation", "citation")
    },
    f"<mixed-citation>{NAMES} (<year>1974</year>) H<sub>2</sub>O. <fpage>7</fpage>&ndash;<lpage>9</lpage>. "
    '<object-id pub-id-type="pmid">3</object-id></mixed-citation>': [
        AUTHORS | {"unstructured": "Vask TA Orlen P (1974) H2O. 7–9.", "year": 1974, "pages": "7-9", "pmid": "3"}
    ],
    "<citation>Vask, <italic>Tides</italic>, 1974</citation>": [{"unstructured": "Vask, Tides, 1974"}],
    f'<element-citation>{FIELDS}<comment>doi: <ext-link xlink:href="http://dx.doi.org/10.5555/b">here</ext-link>'
    "</comment><uri>http://example.org/b</uri></element-citation>": [
        READ_FIELDS | {"doi": "http://dx.doi.org/10.5555/b", "url": "http://example.org/b"}
    ],
    f'<element-citation publication-type="book"><person-group person-group-type="editor">{NAMES}</person-group>'
    "<source>Tides</source><edition>2</edition></element-citation>": [AUTHORS | {"title": "Tides", "edition": "2"}],
    f'<element-citation publication-type="book"><collab>Tide Group</collab><chapter-title>Bores</chapter-title>{NAMES}'
    "<source>Tides</source></element-citation>": [{"authors": ["Tide Group"], "title": "Bores", "container": "Tides"}],
    f"<citation-alternatives><mixed-citation>Printed</mixed-citation><element-citation>{FIELDS}</element-citation>"
    "</citation-alternatives>": [READ_FIELDS | {"unstructured": "Printed"}],
    "<label>4</label><mixed-citation>One</mixed-citation><mixed-citation>Two</mixed-citation>": [
        {"unstructured": "One"},
        {"unstructured": "Two"},
    ],
    "<note><p>Vask, in a letter</p></note>": [{"unstructured": "Vask, in a letter"}],
    "<element-citation><comment>Only a remark</comment></element-citation>": [{"unstructured": "Only a remark"}],
}


def test_every_form_of_citation_is_read(read):
    references = read(SOURCE, article(refs=CITATIONS)).references
    cited = [{name: value for name, value in row.items() if name not in CITING} for row in references]
    assert cited == [row for rows in CITATIONS.values() for row in rows]
    assert [row["index"] for row in references] == list(range(1, len(cited) + 1))


def test_sub_articles_keep_their_references_apart(read):
    def inner(meta, text):
        refs = f"<ref-list><ref-list><ref><mixed-citation>{text}</mixed-citation></ref></ref-list></ref-list>"
        return f"<sub-article><front-stub>{meta}</front-stub><back>{refs}</back></sub-article>"

    after = inner(ids(doi="10.5555/a.r1", pmid=7), "Review's") + inner(ids(doi="10.5555/A"), "Nobody's")
    found = read(SOURCE, article(ids(doi="10.5555/a", pmid=7), ["<mixed-citation>Own</mixed-citation>"], after))
    assert [(record["ident"], record["type"], record.get("pmid")) for record in found.records] == [
        ("pmid:7", "article-journal", "7"),
        ("doi:10.5555/a.r1", "peer_review", None),
    ]
    assert [(row["source_ident"], row["unstructured"]) for row in found.references] == [
        ("pmid:7", "Own"),
        ("doi:10.5555/a.r1", "Review's"),
    ]
    assert found.counts["rejected_references"] == 1 and "sub-article" in found.rejected[0][2]


def test_only_preprints_and_retractions_are_relations(read):
    related = "".join(
        f'<related-article related-article-type="{kind}" ext-link-type="{scheme}" xlink:href="{target}"/>'
        for kind, scheme, target in (
            ("preprint", "doi", "10.5555/Pre"),
            ("retracted-article", "pmc", "44"),
            ("corrected-article", "doi", "10.5555/c"),
            ("companion", "uri", "info:doi/10.5555/d"),
        )
    )
    declaring, preprint = read(SOURCE, article(ids(pmid=1) + related) + article(ids(pmid=2), kind="preprint")).records
    assert [tuple(each.values()) for each in declaring["relations"]] == [
        ("preprint", "doi:10.5555/pre"),
        ("retracts", "pmcid:PMC44"),
    ]
    assert (preprint["type"], preprint["stage"]) == ("article", "submitted")


def test_a_bundle_and_an_archive_of_single_articles_give_the_same(read):
    articles = [article(ids(pmcid=f"PMC{n}"), [f"<mixed-citation>Ref {n}</mixed-citation>"]) for n in (1, 2, 3)]
    articles.insert(2, "<article><body/></article>\n")
    bundle = read(SOURCE, f"<articles>\n{''.join(articles)}</articles>")
    members = {f"{n}/fulltext.xml": text.encode() for n, text in enumerate(articles)}
    single = read(SOURCE, tar(members | {"0/figure.JPG": b"\xff\xd8", "0/analysis.R": b"x <- 1"}))
    assert (bundle.records, bundle.references) == (single.records, single.references)
    assert len(bundle.references) == 3 and bundle.counts["rejected_lines"] == 1
    assert [found.rejected[0][:2] for found in (bundle, single)] == [("", 4), ("2/fulltext.xml", 1)]


def test_a_web_page_is_no_article(read):
    with pytest.raises(RefcatError, match=r"not JATS.*no <front>"):
        read(SOURCE, "<html><body><article><p>Not found</p></article></body></html>")


def test_a_group_keeps_the_words_after_markup_in_its_name(read):
    group = "<collab>The <italic>Littorina</italic> Genome Consortium</collab>"
    meta = f"{ids(doi='10.5555/a')}<contrib-group><contrib>{group}</contrib></contrib-group>"
    assert read(SOURCE, article(meta)).records[0]["authors"] == ["The Littorina Genome Consortium"]


SUPPLEMENTS = {
    "pmcid.txt.gz": gz(b"PMC1\nPMC2\n"),
    "a/S1.zip": zipped({"table.csv": b"1,2", "Makefile": b"all:", "model.xml": b"<sbml/>"}),
    "a/S2.zip": zipped({"figure.png": b"x"}),
    "a/S3.gz": gz(b">gene\nACGT\n"),
    "a/S4.xml": b'<?xml version="1.0"?>\n<sbml><model/></sbml>',
    "a/S5.xml.gz": gz("<dblp><article><title>Tides</title></article></dblp>".encode("utf-16")),
    "a/S6.tar.gz": gz(tar({"run.m": b"x = 1"})),
    "a/S7.xml": b"<spectra>%b</spectra>" % (b"<peak/>" * 700_000),
}


@pytest.mark.parametrize("pack", [None, tar])
def test_supplements_and_lists_beside_an_article_are_skipped_and_named(read, tmp_path, pack):
    files = SUPPLEMENTS | {"a/article.nxml": article().encode()}
    write_files(tmp_path / "in", {"package.tar": pack(files)} if pack else files)
    found = read.folders(SOURCE, "in", max_rejected=0)
    assert [record["ident"] for record in found.records] == ["doi:10.5555/a"]
    assert {name.rpartition("/")[2] for name in found.skipped} == {
        *("pmcid.txt.gz", "table.csv", "Makefile", "model.xml", "figure.png", "S3.gz", "S4.xml", "S5.xml.gz"),
        *("run.m", "S7.xml"),
    }


def test_a_stray_file_fails_if_it_is_named_on_its_own_or_is_all_there_is(read, tmp_path):
    write_files(tmp_path, {"in/model.xml": "<sbml/>", "article.xml": article()})
    with pytest.raises(RefcatError, match=r"model\.xml: this is not JATS"):
        read.folders(SOURCE, "article.xml", "in/model.xml")
    with pytest.raises(RefcatError, match=r"--jats: everything was .*model\.xml: .* root element is <sbml>"):
        read.folders(SOURCE, "in")


def test_an_article_without_an_identifier_cites_under_a_name_of_its_own(read):
    metas = [ids(doi="10.xxxx/tbd"), "", ids(**{"publisher-id": "17"}), ids(**{"publisher-id": "17"}) + "<volume/>"]
    articles = [article(meta, ["<mixed-citation>Tides</mixed-citation>"]).encode() for meta in metas]
    found = read(
        SOURCE, tar({"one.xml": articles[0], "named.xml": article().encode(), "b.nxml": b"".join(articles[1:])})
    )
    names = [row["source_ident"] for row in found.references]
    assert [name.partition("~")[0] for name in names] == ["local:one", "local:b", "local:17", "local:17"]
    assert (len(set(names)), len(found.records), found.rejected) == (4, 1, [])


ARTICLES = [article(ids(pmcid=f"PMC{n}"), [f"<mixed-citation>Ref {n}</mixed-citation>"]) for n in range(1, 41)]
BUNDLE = f"<articles>{''.join(ARTICLES)}</articles>".encode()


def among_articles(read, files):
    write_files(read.folder / "in", {f"{n}.xml": text for n, text in enumerate(ARTICLES)} | files)
    return read.folders(SOURCE, "in")


def test_a_damaged_article_is_rejected_and_not_taken_for_a_supplement(read):
    one = article(refs=[f"<mixed-citation>{n}</mixed-citation>" for n in range(400)]).encode()
    damaged = {"cut.xml": one[:-20], "cut.xml.gz": gz(one)[:-20], "empty.xml": b"", "zeros.xml": bytes(99)}
    damaged |= {"page.xml": b"<html>503</html>", "denied.xml": b"<Error/>", "text.nxml": b"Not found"}
    found = among_articles(read, damaged)
    assert (len(found.records), len(found.rejected), found.skipped) == (40, len(damaged), [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("cut.xml", BUNDLE[:-500]),
        ("cut.xml", BUNDLE[:100]),
        ("cut.xml", BUNDLE[len("<articles>") : -500]),
        ("cut.xml", b"<OAI-PMH>" + BUNDLE[:-500]),
        ("cut.xml.gz", gz(BUNDLE)[:-100]),
        ("cut.xml.zst", zstd(BUNDLE)[:-100]),
        ("PMC1_PMC40.xml.gz", b""),
        ("cut.zip", zipped({"bundle.xml": BUNDLE})[:-100]),
    ],
    ids=["late", "early", "no root", "other root", "gzip", "zstd", "empty", "zip"],
)
def test_a_small_bundle_that_is_cut_off_fails(read, name, content):
    with pytest.raises(RefcatError, match=f"in/{name}: "):
        among_articles(read, {name: content})


def test_text_and_fields_of_one_work_are_one_reference_and_those_of_two_are_two(read):
    text = "<mixed-citation>VASK, T. A. On bores. J Tides, v.2, p.7-9, 1974.</mixed-citation>"
    fields = f"<element-citation>{NAMES}{FIELDS}<volume>2</volume><fpage>7</fpage></element-citation>"
    untitled = fields.replace(TITLE, "")
    others = [fields.replace("bores", "eagres"), untitled.replace(">2<", ">3<").replace(">7<", ">70<")]
    found = read(
        SOURCE, article(refs=[text + fields, fields + text, text + untitled, *(text + each for each in others)])
    )
    forms = [("unstructured" in row, "container" in row) for row in found.references]
    assert forms == [(True, True)] * 3 + [(True, False), (False, True)] * 2
