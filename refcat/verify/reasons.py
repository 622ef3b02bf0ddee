"""What each `match_reason` means, in a sentence."""

from refcat.verify.rule import Scope
from refcat.verify.rules import RULES

OTHER_REASONS = {
    "nocandidate": "No record of the catalog resembles it.",
    "toosparse": "It says too little to look for.",
    "identifiernotfound": "The catalog lacks its identifier, and nothing else places it.",
    "identifierconflict": "Its identifiers name different works, and nothing else places it.",
    "ambiguous": "Different works fit it equally well.",
    "url": "It names no paper or book that the catalog has, but it has a URL.",
    "override": "An override decided.",
}

SENTENCES = {rule.reason: rule.sentence for rule in reversed(RULES) if rule.scope != Scope.RECORDS} | OTHER_REASONS
