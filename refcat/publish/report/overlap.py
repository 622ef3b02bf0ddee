"""How the graph's citations between DOIs overlap with those of other graphs."""

from collections.abc import Sequence

import polars as pl

from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Part, Partition, Product, Table, total_rows
from refcat.errors import RefcatError
from refcat.fetch.client import public
from refcat.formats.input_files import InputFile
from refcat.publish.exports.doi_links import DOI_LINKS
from refcat.reading.files import read_files
from refcat.reading.rejections import REJECTED
from refcat.sources.other_graphs import graph_rows
from refcat.sources.other_graphs.graph_rows import LINKS, NAMINGS, PAIRS
from refcat.sources.other_graphs.source import SOURCE as OTHER_GRAPH


def read_graphs(run: Runner, files: Sequence[InputFile], max_rejected: float) -> Product:
    """The files with one label are one graph."""
    graphs = Product(notes={"names": [], "without_dois": [], "positions": []})
    for number, label in enumerate(dict.fromkeys(file.label for file in files)):
        name = public(label)
        read = read_files(run, OTHER_GRAPH, [file for file in files if file.label == label], max_rejected)
        _check_ids_can_be_named(name, read)
        named = _name_by_doi(run, read[LINKS], read[NAMINGS]) if read[LINKS] else Product()
        without_dois = read.counts["without_dois"] + named.counts["without_dois"]
        if not total_rows(read[PAIRS] + named[PAIRS]):
            raise RefcatError(f"{name} has no citation between two DOIs ({without_dois:,} others) to compare")
        graphs[pairs_of(number)] = read[PAIRS] + named[PAIRS]
        # The tables that were joined are listed too, so that the cache keeps them for when one file changes.
        for table in (REJECTED, LINKS, NAMINGS):
            graphs[table] = graphs[table] + read[table]
        graphs.counts.update({count: read.counts[count] for count in ("lines", "rejected_lines", "skipped")})
        graphs.notes["names"].append(name)
        graphs.notes["without_dois"].append(without_dois)
        graphs.notes["positions"] += read.notes["positions"]
    return graphs


def pairs_of(graph: int) -> Table:
    """That graph's citations between DOIs."""
    return Table(f"pairs {graph}", PAIRS.schema, key=PAIRS.key)


def compare_with_graphs(run: Runner, ours: Product, theirs: Product) -> Product:
    names = theirs.notes["names"]
    keyed = run.map(_key_our_pairs, [(part,) for part in ours[DOI_LINKS]])[PAIRS]
    tables = [theirs[pairs_of(number)] for number in range(len(names))]
    overlap = run.map(_count_overlap, copartition(run, keyed, *tables, growth=3))
    overlap.notes["graphs"] = [
        {
            "graph": name,
            **{count: overlap.counts[f"{count} {number}"] for count in ("both", "only_ours", "only_theirs")},
            "theirs_without_dois": theirs.notes["without_dois"][number],
        }
        for number, name in enumerate(names)
    ]
    return overlap


def _check_ids_can_be_named(name: str, read: Product) -> None:
    if read[LINKS] and not read[NAMINGS]:
        raise RefcatError(
            f"{name} has citations between ids of its own and no DOIs for those ids, so it can't be compared. "
            "For the OpenCitations Index, put the CSV files of OpenCitations Meta in one folder with it, and name that"
        )


def _name_by_doi(run: Runner, links: Sequence[Part], id_dois: Sequence[Part]) -> Product:
    half_named = run.map(_name_cited_works, copartition(run, links, id_dois, growth=3))
    named = run.map(_name_citing_works, copartition(run, half_named[LINKS], id_dois, growth=3))
    named.counts.update(half_named.counts)
    return named


def _name_cited_works(out: Output, links: Partition, id_dois: Partition) -> None:
    turned = _join_dois(out, links, id_dois).select(key="other", other="doi")
    out.write(LINKS, turned)


def _name_citing_works(out: Output, links: Partition, id_dois: Partition) -> None:
    pairs = _join_dois(out, links, id_dois).select(graph_rows.pair_key(pl.col("doi"), pl.col("other")))
    out.write(PAIRS, pairs)


def _join_dois(out: Output, links: Partition, id_dois: Partition) -> pl.DataFrame:
    dois = id_dois.scan(NAMINGS.schema).select("key", "doi").unique()
    dois = dois.join(dois.filter(pl.col("doi").is_null()), on="key", how="anti")  # deleted works
    joined = links.scan(LINKS.schema).select("key", "other").unique().join(dois, on="key", how="left").collect()
    out.counts["without_dois"] = joined["doi"].null_count()
    return joined.drop_nulls()


def _key_our_pairs(out: Output, links: Part) -> None:
    out.write(PAIRS, graph_rows.pairs(links.read("citing", "cited")))


def _count_overlap(out: Output, ours: Partition, *graphs: Partition) -> None:
    our_keys = unshared = _distinct_keys(ours)
    for number, graph in enumerate(graphs):
        their_keys = _distinct_keys(graph)
        both = our_keys.join(their_keys, on="key", how="semi").height
        out.counts[f"both {number}"] = both
        out.counts[f"only_ours {number}"] = our_keys.height - both
        out.counts[f"only_theirs {number}"] = their_keys.height - both
        unshared = unshared.join(their_keys, on="key", how="anti")
    out.counts["in_no_other_graph"] = unshared.height


def _distinct_keys(pairs: Partition) -> pl.DataFrame:
    return pairs.scan(PAIRS.schema).select("key").unique().collect()
