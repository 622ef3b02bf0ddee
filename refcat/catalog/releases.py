"""Joins the records that share an identifier into releases, and decides who keeps an identifier that is disputed.

The records that identifiers connect are a component. One that has the same records as last month keeps its findings.
"""

from collections.abc import Sequence

import polars as pl

from refcat.catalog import conditions as c
from refcat.catalog.addresses import by_address, chunks_of, filled_partitions
from refcat.catalog.components import LINKS, MEMBERS, find_components, with_groups, write_links
from refcat.catalog.conflicts import PAIR, unlinked_pairs, without_bridges
from refcat.catalog.naming import typed_idents
from refcat.catalog.precedence import source_rank
from refcat.catalog.rules import SHARED_IDENTIFIER, THROUGH_A_RECORD
from refcat.catalog.shared_keys import FACTS, KEYS, SHARERS, fetch_facts, paired_with_first, with_facts
from refcat.engine.fingerprint import fingerprint
from refcat.engine.hashes import hash_pair, is_repeated
from refcat.engine.keys import BY_HASH
from refcat.engine.packing import Packing
from refcat.engine.reuse import REUSABLE_BY, last_product
from refcat.engine.runner import Runner
from refcat.engine.shuffle import copartition
from refcat.engine.storage import Output, Partition, Product, Table
from refcat.normalize.schemes import RELEASE_SCHEMES, ident_of
from refcat.schema import FLAG, KEY, TEXT

col = pl.col

# The records of releases that have several. A record `is_doubtful` if little but the identifier speaks for it.
# The `digest` is the same for a whole release, and changes with its records, their doubts and their disputes.
IN_RELEASE = by_address("in-release", group=KEY, is_doubtful=FLAG, digest=KEY)
# An identifier that a record shares with another publication. It is `lost` if that one has the better claim to it.
DISPUTES = by_address("disputes", scheme=TEXT, lost=FLAG)
# The `key` of these two is a component's. The findings are the rows of both tables above, kept for the next month.
_COMPONENTS = Table.transient("components", pl.Schema({"key": KEY, "address": KEY}), key=BY_HASH)
_FINDINGS = Table(
    "findings",
    pl.Schema({**IN_RELEASE.schema, **DISPUTES.schema, "address": KEY, "identifier": KEY, "component_digest": KEY}),
    Packing.DELTAS,
    BY_HASH,
)
# The record at an address never changes, so the addresses stand for all that is compared.
_COMPONENT_DIGEST = col("address").hash().sum().over("key").alias("component_digest")

# The sources that issue each kind of identifier. Any other source only repeats it.
_REGISTRIES = ["doi crossref", "doi datacite", "pmid pubmed", "pmcid jats", "arxiv arxiv", "openalex openalex"]
# PubMed has its identifiers from the publishers and corrects them, whereas OpenAlex infers many of its own.
_TRUST = col("source").replace_strict({"pubmed": 2, "openalex": 0}, default=1)
# A record that has the identifiers of two publications joins the one for which this is higher.
_FIT = pl.sum_horizontal(
    *(4 * c.agree("letters"), 4 * c.titles_alike, 2 * c.same_pages, 2 * c.some_author),
    *map(c.agree, ("year", "volume", "type")),
).cast(pl.Int32)
_IS_DOUBTFUL = col("letters_b").is_not_null() & ~(
    c.titles_alike | c.same_pages & c.some_author | c.same_person & col("letters").is_not_null() & ~c.other_title
)


def join_releases(
    run: Runner, records: Product, newest: Product, precedence: Sequence[str], splits: Sequence[Sequence[str]] = ()
) -> Product:
    """`splits` are the pairs of identifiers that overrides keep apart."""
    code = fingerprint(join_releases, precedence, splits)
    linked = run.map(_link_sharers, [(some,) for some in filled_partitions(run, newest[KEYS])])
    members = filled_partitions(run, find_components(run, linked[LINKS])[MEMBERS])
    components = run.map(_list_components, [(some,) for some in members])[_COMPONENTS]
    earlier = last_product(run, code, _FINDINGS)[_FINDINGS]
    kept = run.map(_reuse_findings, copartition(run, components, earlier, growth=4) if components else [])
    changed = filled_partitions(run, fetch_facts(run, kept, chunks_of(records), FACTS), growth=4)
    made = run.map(_make_releases, [(some, precedence, splits) for some in changed])
    return Product.gather([Product(counts=linked.counts, notes={REUSABLE_BY: code}), kept, made]).only(
        IN_RELEASE, DISPUTES, _FINDINGS
    )


def _link_sharers(out: Output, some: Partition) -> None:
    keys = some.read("key", "address")
    shared = keys.filter(is_repeated(keys["key"]))
    write_links(out, shared.with_columns(address_b=col("address").min().over("key")))
    out.counts["shared"] = shared["key"].n_unique()


def _list_components(out: Output, members: Partition) -> None:
    out.write(_COMPONENTS, members.read("key", "group").select(key=col("group").hash(), address="key"))


def _reuse_findings(out: Output, components: Partition, earlier: Partition) -> None:
    """Copy the findings that still hold, and ask for the facts of the other components."""
    members = components.read().with_columns(_COMPONENT_DIGEST)
    kept = earlier.scan(_FINDINGS.schema).collect().join(members, on=["address", "component_digest"], how="semi")
    _write_findings(out, kept, components)
    changed = members.join(kept, on=["key", "component_digest"], how="anti")
    out.write(SHARERS, changed.select(key="address", shared_key="key", kind=pl.lit(None, TEXT)))


def _write_findings(out: Output, findings: pl.DataFrame, within: Partition) -> None:
    out.write(_FINDINGS, findings, within)
    for table, column in ((IN_RELEASE, "group"), (DISPUTES, "scheme")):
        out.write(table, findings.drop_nulls(column).with_columns(key="address").select(*table.schema))
    out.counts["disputed"] = findings["identifier"].drop_nulls().n_unique()


def _make_releases(out: Output, some: Partition, precedence: Sequence[str], splits: Sequence[Sequence[str]]) -> None:
    records = some.read().sort(source_rank(precedence), "ident", "letters")
    components, records = records.select("key", "address", _COMPONENT_DIGEST), records.drop("key", "kind")
    claims = _claims(records)
    shared = claims.filter(is_repeated(claims["key"]))
    links = _links(records, shared)
    conflicts = THROUGH_A_RECORD.judge(unlinked_pairs(records, links)).filter(accepts=False).select(PAIR)
    links = without_bridges(links, pl.concat([conflicts, _split_records(claims, splits)]))

    is_doubtful = col("address").is_in(links.filter("is_doubtful")["address"].implode())
    members = with_groups(records.select("address"), links).filter(col("group").is_duplicated())
    disputes = _disputes(with_groups(shared, links)).select("address", "group", "scheme", "lost", identifier="key")
    findings = pl.concat([members.with_columns(is_doubtful=is_doubtful), disputes], how="diagonal")
    digest = hash_pair(col("address"), pl.struct("is_doubtful", "scheme", "lost")).sum().over("group")
    findings = findings.with_columns(pl.when(col("scheme").is_null()).then("group"), digest=digest)
    _write_findings(out, findings.join(components, on="address"), some)


def _claims(records: pl.DataFrame) -> pl.DataFrame:
    """A row for each identifier of each record. Of the rows with one `key`, the most credible comes first."""
    known = records.select("address", "ident", "source", "letters", *RELEASE_SCHEMES).with_row_index("rank")
    claims = pl.concat(
        known.drop_nulls(name)
        .with_columns(key=ident_of(name, col(name)).hash(), scheme=pl.lit(name), scheme_rank=rank)
        .drop(RELEASE_SCHEMES)
        for rank, name in enumerate(RELEASE_SCHEMES)
    )
    is_registry = pl.concat_str("scheme", "source", separator=" ").is_in(_REGISTRIES)
    return claims.with_columns(
        is_owner=is_registry & (col("ident").hash() == col("key")),
        # Where one source has several records with the identifier, as the abstracts of a supplement, it proves little.
        is_reused=pl.struct("key", "source").hash().is_duplicated(),
    ).sort("key", ~col("is_owner"), col("letters").is_null(), "rank")


def _links(records: pl.DataFrame, claims: pl.DataFrame) -> pl.DataFrame:
    """Each record is compared with one other, so one DOI on 10,000 records costs 10,000 comparisons."""
    carried = (*PAIR, "key", "scheme_rank", "is_reused")
    pairs = SHARED_IDENTIFIER.judge(with_facts(paired_with_first(claims, "key").select(carried), records))
    links = pairs.filter("accepts")
    # Those that are refused may still be one publication among themselves.
    rest = claims.join(pairs.filter(accepts=False), on=["key", "address"], how="semi", maintain_order="left")
    namesakes = (
        paired_with_first(rest.drop_nulls("letters"), "key", "letters").select(carried).with_columns(is_reused=True)
    )
    if namesakes.height:
        links = links.vstack(SHARED_IDENTIFIER.accepted(with_facts(namesakes, records)))
    strength = (_FIT * len(RELEASE_SCHEMES) - col("scheme_rank")) * 3 + _TRUST
    return links.select(*PAIR, "ident", "ident_b", strength=strength, is_doubtful=_IS_DOUBTFUL)


def _split_records(claims: pl.DataFrame, splits: Sequence[Sequence[str]]) -> pl.DataFrame:
    """For each split, the two records with the best claim to its identifiers, where this partition has both."""
    pairs = pl.DataFrame(splits, dict.fromkeys(PAIR, TEXT), orient="row")
    if pairs.is_empty():
        return pairs.cast(KEY)
    names = pl.concat([claims.select("key", "address"), claims.select(key=col("ident").hash(), address="address")])
    names = names.unique("key", keep="first")
    sides = (
        typed_idents(side)["value"].hash().replace_strict(names["key"], names["address"], default=None).alias(side.name)
        for side in pairs
    )
    return pl.DataFrame(list(sides)).filter(col("address") != col("address_b"))


def _disputes(claims: pl.DataFrame) -> pl.DataFrame:
    """The claims to identifiers that several releases have. The best release keeps it, or all do if none is best."""
    claims = claims.filter(col("group").n_unique().over("key") > 1)
    release = ("key", "group")
    sources = pl.when(col("is_reused").any().over("key")).then(0).otherwise(col("source").n_unique().over(release))
    grounds = pl.struct(
        col("is_owner").any().over(release),
        col("letters").is_not_null().any().over(release),
        _TRUST.max().over(release),
        sources=sources,
    )
    claims = claims.with_columns(merit=grounds.rank("dense"))
    claims = claims.with_columns(is_best=col("merit") == col("merit").max().over("key"))
    is_decided = col("group").filter("is_best").n_unique().over("key") == 1
    return claims.with_columns(lost=is_decided).filter(~(col("lost") & col("is_best")))
