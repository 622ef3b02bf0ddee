"""The most cited works that the catalog lacks: cited-only works, or without that export, missing DOIs."""

import polars as pl

from refcat.cited_only import works
from refcat.engine.runner import Runner
from refcat.engine.storage import Output, Part, Product
from refcat.graph.missing import WAS_LINKED
from refcat.publish.exports.indexes import MISSING_DOI_INDEX
from refcat.publish.report.most_cited import TOP, most_cited, top_cited, without_unset
from refcat.snapshot import layout
from refcat.snapshot.columns import CITING_WORK

col = pl.col

# A DOI is left out if this share of its references were linked by their other fields. A few may have a wrong DOI.
_LINKED_SHARE = 0.05


def rank_lacking(run: Runner, missing_dois: Product, cited_only: Product | None = None) -> Product:
    """Put the top entries in the note `lacking`, and the name of the folder that they are from in `source`."""
    if cited_only is None:
        ranked = run.each(_rank_dois, [(part,) for part in missing_dois[MISSING_DOI_INDEX]])
    else:
        ranked = run.each(_rank_works, list(zip(cited_only[works.WORKS], cited_only[works.EDGES], strict=True)))
    source = layout.MISSING_DOIS if cited_only is None else layout.CITED_ONLY
    top = [without_unset(entry) for entry in most_cited(ranked, "lacking", TOP)]
    return Product(counts=Product.gather(ranked).counts, notes={"lacking": top, "source": source})


def _rank_dois(out: Output, references: Part) -> None:
    dois = references.scan().group_by(doi="target_doi")
    counted = dois.agg(citations=CITING_WORK.n_unique(), references=pl.len(), linked=WAS_LINKED.sum())
    lacking = counted.filter(col("linked") < _LINKED_SHARE * col("references")).drop("linked").collect()
    out.counts["lacking"] = lacking.height
    out.notes["lacking"] = top_cited(lacking.with_columns(cited="doi", text="DOI " + col("doi"))).to_dicts()


def _rank_works(out: Output, cited: Part, edges: Part) -> None:
    top = top_cited(cited.read("cited_only_work", "citations", "doi", "text").rename({"cited_only_work": "cited"}))
    references = edges.read("cited_only_work").group_by(cited="cited_only_work").len("references")
    out.counts["lacking"] = cited.rows
    out.notes["lacking"] = top.join(references, on="cited").to_dicts()
