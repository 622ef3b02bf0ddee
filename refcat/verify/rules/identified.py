"""A reference's identifier holds, unless the rest of the reference flatly contradicts the record."""

from refcat.normalize.schemes import SCHEMES
from refcat.verify import conditions as c
from refcat.verify.evidence import col, fails, record
from refcat.verify.rule import DIFFERENT, EXACT, WEAK, Rule

_NO_PERSON_TO_COMPARE = record("surnames").is_null() | col("cites_body") & ~c.some_author

# fmt: off
RULES = (
    Rule("placeholder-record", "placeholder", DIFFERENT, "The record only stands in for a deleted DOI.",
         record("is_placeholder")),
    Rule("whole-issue", "containerdoi", DIFFERENT, "The record is a whole issue or volume, and an article is cited.",
         c.whole_issue, col("cites_page") | col("has_title") & ~c.same_title & ~col("names_nobody")),
    Rule("title-contradicts", "contradicted", DIFFERENT,
         "The titles differ and no author agrees. If there is no personal author to compare, the journal, volume and "
         "page must differ too. A chapter may give its book's ISBN.",
         col("title_differs"), col("is_citation"), c.same_script,
         c.no_author | _NO_PERSON_TO_COMPARE & (c.agreements == 0) & ~c.titled_like_container,
         (col("scheme") != "isbn") | ~c.cites_chapter),
    Rule("place-contradicts", "contradicted", DIFFERENT,
         "First author, volume and page all disagree, and no title fits.",
         col("scheme") != "isbn", fails(col("first_author_same")), ~c.first_author, ~c.several_authors, c.same_script,
         c.other_volume, fails(col("page_same")), ~c.fitting_title),
    Rule("unsure-identifier", "unconfirmed", WEAK,
         "Nothing confirms a DOI that seems to go on in the next line, or a bare number like an arXiv identifier.",
         col("unsure"), ~c.fitting_title, ~c.first_author, ~c.located),
    Rule("gives-target", "targetid", EXACT, "The reference names the record's ident.", col("scheme") == "target"),
    *(Rule(f"gives-{name}", name, EXACT, f"The reference gives the record's {scheme.label}.", col("scheme") == name)
      for name, scheme in SCHEMES.items()),
)
# fmt: on
