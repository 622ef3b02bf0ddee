"""What each `match_reason` means, in a sentence that is true whichever rule gave it."""

from collections import Counter

from refcat.verify.rule import Scope
from refcat.verify.rules import TABLES

OTHER_REASONS = {
    "nocandidate": "No record of the catalog resembles it.",
    "toosparse": "It has too few fields to search for.",
    "identifiernotfound": "The catalog lacks its identifier, and its other fields match no record.",
    "notasked": "The catalog has no record of it, and Crossref is still to be asked: a request failed, or the "
    "budget is spent.",
    "identifierconflict": "Its identifiers name different works, and its other fields match no record.",
    "ambiguous": "Different works fit it equally well.",
    "url": "It names no paper or book that the catalog has, but it has a URL.",
    "override": "An override decided.",
}

# The reasons that several rules give. Any other has its rule's sentence.
SHARED_REASONS = {
    "contradicted": "The rest of the reference contradicts the record that its identifier names.",
    "bookreview": "A book seems to be cited, and the record is a review of it, or a paper with its title.",
    "otherplace": "The volume or the pages differ, and too little else agrees to treat that as a typo.",
    "title": "The titles differ.",
    "edition": "The record seems to be another edition, version or volume than the one cited.",
    "notice": "Just one of the two is an erratum, a reply, a comment or an abstracting service's entry.",
    "contribintersectionempty": "No author in common, and too little else agrees to make up for that.",
    "authorpage": "The first author and the page agree, with the journal, the book or the last page.",
    "year": "The year differs, and too little of the journal, volume and page agrees to make up for that.",
    "followup": "The record seems to be a letter or a later paper that repeats the title.",
    "titleplace": "The title is similar, and the first page agrees.",
    "authorplace": "An author, the volume and the first page agree, and the journal under one of its names.",
    "titleartifact": "The authors agree, and so does the title apart from a subtitle, a footnote or a lost part.",
    "similartitle": "An author agrees, and the title differs only in typos or in a word or two.",
}

_RULES = (*TABLES[Scope.IDENTIFIED], *TABLES[Scope.DESCRIBED])
_USES = Counter(rule.reason for rule in _RULES)
SENTENCES = OTHER_REASONS | {
    rule.reason: rule.sentence if _USES[rule.reason] == 1 else SHARED_REASONS[rule.reason] for rule in _RULES
}
