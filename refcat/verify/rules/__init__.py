"""The matching policy: a table of rules for each scope, and how to choose among the records that they accept.

The first rule that fires decides a pair, and only `exact` and `strong` verdicts are links. The same tables run the
pipeline, answer `refcat explain` and `refcat.compare`, and write the manual's page of rules.
"""

from refcat.verify.rule import Scope
from refcat.verify.rules import described, identified, records

TABLES = {Scope.IDENTIFIED: identified.RULES, Scope.DESCRIBED: described.RULES, Scope.RECORDS: records.RULES}
RULES = {rule.name: rule for table in TABLES.values() for rule in table}
