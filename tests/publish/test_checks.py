import polars as pl
import pytest

from refcat.catalog.tables import WORKS
from refcat.engine.storage import Output, Product
from refcat.errors import RefcatError
from refcat.graph.tables import EDGES
from refcat.publish.checks import check_accounting, check_cited_releases, check_shrinkage
from refcat.schema import conform


def counts(edges, provenances=None, **targets):
    return {"edges": edges, "edges_by_provenance": provenances or {}, "edges_by_target": targets}


@pytest.mark.parametrize(
    ("before", "after", "loss"),
    [
        (counts(1000), counts(430), r"the graph fell from 1,000 to 430 edges \(by 57.0%\)"),
        (counts(1000), counts(899), "the graph"),
        (counts(1000, books=50), counts(2000, books=40), "links to books"),
        (counts(10**9, {"wikipedia": 10**6}), counts(10**9), "provenance 'wikipedia'"),
    ],
)
def test_shrinkage_is_refused(before, after, loss):
    with pytest.raises(RefcatError, match=loss):
        check_shrinkage(before, after, 0.1)


@pytest.mark.parametrize(
    ("before", "after"),
    [(counts(1000), counts(900)), (counts(0), counts(0)), (counts(10_000, {"rare": 99}), counts(10_000))],
)
def test_a_small_loss_passes(before, after):
    check_shrinkage(before, after, 0.1)


def test_a_lost_reference_or_row_is_refused():
    outcomes = {"linked": 5, "unmatched": 2, "duplicates": 1, "self_loops": 1, "rejected": 1}
    check_accounting({"references": {"in": 10, **outcomes}, "rows": {"total": 8}}, 8)
    with pytest.raises(RefcatError, match="11 references went in, but 10 came out"):
        check_accounting({"references": {"in": 11, **outcomes}, "rows": {"total": 8}}, 8)
    with pytest.raises(RefcatError, match="8 rows, but 7 were written"):
        check_accounting({"references": {"in": 10, **outcomes}, "rows": {"total": 8}}, 7)


def test_an_edge_to_a_release_that_does_not_exist_is_refused(tmp_path, runner):
    out = Output(tmp_path, "unit")
    out.write(EDGES, conform(pl.DataFrame({"target_release_ident": ["a", None, "gone", "b"]}), EDGES.schema))
    out.write(WORKS, conform(pl.DataFrame({"ident": ["a", "b"]}), WORKS.schema))
    with pytest.raises(RefcatError, match="1 cited releases are not in the catalog, such as gone"):
        check_cited_releases(runner(), out.product, out.product)
    with pytest.raises(RefcatError, match="3 cited releases"):
        check_cited_releases(runner(), out.product, Product())
