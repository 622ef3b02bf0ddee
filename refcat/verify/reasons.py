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
    "year": "The year is another, and too little of the journal and the place agrees to make up for that.",
    "followup": "The record seems to be a letter or a later paper that repeats the title.",
    "titleplace": "A title that resembles the record's, at its page, with its volume or its year.",
    "authorplace": "An author, the journal, the volume and the first page agree.",
    "titleartifact": "The first author, and the title but for a subtitle or a footnote.",
    "similartitle": "An author, and a title that differs only in typos or in a word or two.",
}

_RULES = (*TABLES[Scope.IDENTIFIED], *TABLES[Scope.DESCRIBED])
_USES = Counter(rule.reason for rule in _RULES)
SENTENCES = OTHER_REASONS | {
    rule.reason: rule.sentence if _USES[rule.reason] == 1 else SHARED_REASONS[rule.reason] for rule in _RULES
}
