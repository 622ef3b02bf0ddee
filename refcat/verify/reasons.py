"""What each `match_reason` means, in a sentence that is true whichever rule gave it."""

from collections import Counter

from refcat.verify.rule import Scope
from refcat.verify.rules import TABLES

OTHER_REASONS = {
    "nocandidate": "No record of the catalog resembles it.",
    "toosparse": "It says too little to look for.",
    "identifiernotfound": "The catalog lacks its identifier, and nothing else places it.",
    "identifierconflict": "Its identifiers name different works, and nothing else places it.",
    "ambiguous": "Different works fit it equally well.",
    "url": "It names no paper or book that the catalog has, but it has a URL.",
    "override": "An override decided.",
}

# The reasons that several rules give. Any other has its rule's sentence.
SHARED_REASONS = {
    "contradicted": "The rest of the reference contradicts the record that its identifier names.",
    "bookreview": "A book seems to be cited, and the record is a review of it, or a paper with its title.",
    "otherplace": "The volume or the pages are others, and too little else agrees to make that a slip.",
    "title": "The titles differ.",
    "edition": "The record seems to be another edition, version or volume than the one cited.",
    "notice": "Just one of the two is an erratum, a reply, a comment or an abstracting service's entry.",
    "contribintersectionempty": "No author in common, and too little else agrees to make up for that.",
    "authorpage": "The first author and the page agree, with the journal, the book or the last page.",
    "year": "The year is another, and too little of the journal and the place agrees to make up for that.",
    "followup": "The record seems to be a letter or a later paper that repeats the title.",
    "titleplace": "A title that resembles the record's, at its page.",
    "authorplace": "An author, the volume and the first page agree, and the journal under one of its names.",
    "titleartifact": "The first author, and the title but for a subtitle or a footnote.",
    "similartitle": "An author, and a title that differs only in typos or in a word or two.",
}

_RULES = (*TABLES[Scope.IDENTIFIED], *TABLES[Scope.DESCRIBED])
_USES = Counter(rule.reason for rule in _RULES)
SENTENCES = OTHER_REASONS | {
    rule.reason: rule.sentence if _USES[rule.reason] == 1 else SHARED_REASONS[rule.reason] for rule in _RULES
}
