import pytest

from refcat.catalog.repeats import drop_repeats
from refcat.sources.jats import SOURCE
from tests.sources.reader import Read, Reader
from tests.sources.test_jats import article


def citing(text, meta=None):
    return article(meta, [f"<mixed-citation>{text}</mixed-citation>"])


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ([[citing("A")], [citing("A"), citing("Unnamed", meta="")]], ["A", "Unnamed"]),
        ([[citing("A"), citing("A"), citing("B")], [citing("B"), citing("A")]], ["A", "B", "A"]),
    ],
    ids=["a list without a record stays", "a record that changes back stays"],
)
def test_only_consecutive_copies_are_dropped(runner, tmp_path, files, kept):
    bundles = (f"<articles>{''.join(articles)}</articles>".encode() for articles in files)
    read = Reader(runner, tmp_path)(SOURCE, *bundles)
    left = Read(drop_repeats(runner("Deduplicate"), read.product))
    assert [row["unstructured"] for row in left.references] == kept
    assert left.counts["repeated_references"] == len(read.references) - len(kept)
