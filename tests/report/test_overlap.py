import gzip
import io
import json
import zipfile

import polars as pl
import pytest

from refcat.engine.storage import Output
from refcat.errors import RefcatError
from refcat.publish.exports.doi_links import DOI_LINKS
from refcat.publish.report.overlap import compare_with_graphs, pairs_of, read_graphs
from refcat.reading.inputs import identify
from refcat.reading.rejections import located
from refcat.schema import conform
from tests.support import stats

A, B, C = "10.5555/a", "10.5555/b", "10.5555/(sici)1-2(1997)38:2<167::aid-x1>3.0.co;2-z,1"
OURS = [(A, B), (A, C), (B, A)]
COCI = f'oci,citing,cited,creation\n1,{A},{B},2001\n2,{A},"{C}",2001\n3,"{C}",{B},\n'
TABLE = f"{A}\t{B}\n{A}\t{C}\n{C}\t{B}\n"


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in members.items():
            writer.writestr(name.replace("_", "."), content)
    return archive.getvalue()


def openalex(*works):
    return "".join(json.dumps({"id": f"https://openalex.org/W{n}", **work}) + "\n" for n, work in works)


@pytest.fixture
def read(tmp_path, runner):
    def read(*contents, partition_rows=200_000):
        paths = [tmp_path / f"file{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_graphs(runner("Read", partition_rows), identify(paths, tmp_path / "hashes.json"), 0.01)

    return read


@pytest.fixture
def overlap(tmp_path, runner, read):
    def overlap(*contents, ours=OURS, **options):
        out = Output(tmp_path, "ours")
        out.write(DOI_LINKS, conform(pl.DataFrame(ours, ["citing", "cited"], orient="row"), DOI_LINKS.schema))
        (graph,) = compare_with_graphs(runner(**options), out.product, read(*contents, **options)).notes["graphs"]
        return graph["both"], graph["only_ours"], graph["only_theirs"]

    return overlap


SPELLINGS = {
    "coci": COCI,
    "first column called id": COCI.replace("oci,", "id,"),
    "gzip": gzip.compress(COCI.encode()),
    "utf-16": COCI.encode("utf-16"),
    "zip": zipped(a_csv=COCI, README_md="about"),
    "zip in a zip": zipped(inner_zip=zipped(a_csv=COCI)),
    "from a spreadsheet": "\ufeffCitations of 2024, by source and target\r\n,,,\r\n"
    + COCI.upper().replace("\n", "\r\n,,,\r\n"),
    "joined end to end": COCI + COCI,
    "tabs": TABLE,
    "tabs under an unknown header": "paper\tother\n" + TABLE,
    "cited first": f"cited_doi\tciting_doi\n{B}\t{A}\n{C}\t{A}\n{B}\t{C}\n",
    "cited by": f"doi\tcited_by\n{B}\t{A}\n{C}\t{A}\n{B}\t{C}\n",
    "semicolons": f'{A};{B}\n{A};"{C}"\n"{C}";{B}\n',
    "spaces": TABLE.replace("\t", "  "),
    "urls": TABLE.replace("10.5555", "https://doi.org/10.5555"),
    "among other ids": "citing\tcited\n" + TABLE.replace("10.5555", "omid:br/1 doi:10.5555").replace("\n", " pmid:7\n"),
    "one side unknown": f"{A}\t\n{TABLE}NULL\t{B}\n",
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_one_graph_in_many_spellings(overlap, content):
    assert overlap(content) == (2, 1, 1)


def test_openalex_ids_are_joined_across_files(overlap):
    cites = {
        "doi": f"https://doi.org/{A.upper()}",
        "referenced_works": [f"https://openalex.org/W{n}" for n in (2, 3, 9)],
    }
    cited = openalex((2, {"doi": f"https://doi.org/{B}"}), (3, {"doi": None, "referenced_works": []}))
    assert overlap(openalex((1, cites)), cited) == (1, 2, 0)


@pytest.mark.parametrize("layout", ["jsonl", "parquet"])
def test_todays_openalex_snapshot_has_deletions(overlap, layout):
    works = openalex((1, {"doi": A, "referenced_works": ["W2", "W3"]}), (2, {"doi": B}), (3, {"doi": C}))
    if layout == "parquet":
        pl.read_ndjson(works.encode()).write_parquet(saved := io.BytesIO())
        works = saved.getvalue()
    assert overlap(works, "work_id,deleted_date\nhttps://openalex.org/W3,2026-01-02\nW9,2026-01-02\n") == (1, 2, 0)


def test_an_openalex_id_may_be_the_address_of_its_page(overlap):
    works = openalex((1, {"doi": A, "referenced_works": ["https://openalex.org/works/W2"]}), (2, {"doi": B}))
    assert overlap(works.replace("org/W1", "org/works/W1")) == (1, 2, 0)


def test_the_opencitations_index_is_read_through_meta(overlap):
    index = "id,citing,cited\n1-2,omid:br/1,omid:br/2\n2-3,omid:br/2,omid:br/3\n"
    meta = (
        f'"id","title"\n"omid:br/1 doi:{A} pmid:5","On\nlines"\n"doi:{B} omid:br/2","B"\n"omid:br/3 doi:10.5555/d",""\n'
    )
    assert overlap(index, meta) == (1, 2, 1)
    with pytest.raises(RefcatError, match="ids of its own and no DOIs"):
        overlap(index)


def test_many_partitions_give_the_same_overlap(overlap):
    pairs = [(f"10.5555/{number}", f"10.5555/x{number % 7}") for number in range(3000)]
    table = "".join(f"{citing},{cited}\n" for citing, cited in pairs[1000:])
    assert overlap(table, ours=pairs[:1500], partition_rows=50) == (500, 1000, 1500)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("123\t456\n", "no DOIs were found"),
        ("citing,cited\n123,456\n", r"not a citation graph with DOIs \(line 2: no DOI\)"),
        ("citing,cited\n", "has no citation between two DOIs"),
        (openalex((1, {"referenced_works": ["W2"]})), "no DOIs for those ids"),
        ('{"ident": "a"}\n', "no OpenAlex work id"),
        (zipped(a_csv=COCI)[:-30], "truncated or corrupt"),
    ],
)
def test_a_file_that_cannot_be_compared_says_why(read, content, message):
    with pytest.raises(RefcatError, match=message):
        read(content)


def test_a_bad_line_is_set_aside_with_its_number(read):
    graph = read(f"A title\n\n{COCI}4,{A},{B},with,commas\n5,{B},{A},\n")
    assert located(graph).select("line", "cause").rows() == [(7, "not the columns of the other rows")]


def test_real_files(read, shared):
    samples = shared / "samples"
    for name in ("coci_quoted.csv", "coci_unquoted.csv"):
        assert sum(part.rows for part in read((samples / "opencitations" / name).read_bytes())[pairs_of(0)]) == 6
    works = (samples / "openalex/works-2025-05.jsonl").read_text()
    cited = sum(len(set(json.loads(line)["referenced_works"])) for line in works.splitlines())
    with pytest.raises(RefcatError, match=rf"no citation between two DOIs \({cited:,} others\)"):
        read(works)
    with pytest.raises(RefcatError, match="no DOIs for those ids"):
        read((samples / "opencitations/index_omid.csv").read_bytes())


def test_a_build_has_one_entry_for_each_graph(world):
    numbers = stats(world.data_dir)
    ours = 40 + 20
    assert [list(graph.values()) for graph in numbers["overlap"]] == [
        [str(world.inputs / "graphs"), 6, ours - 6, 1, 0],
        [str(world.inputs / "openalex.jsonl"), 1, ours - 1, 1, 1],
        [str(world.inputs / "graphs/table.tsv"), 1, ours - 1, 0, 0],
    ]
    assert numbers["edges_in_no_other_graph"] == ours - 7
