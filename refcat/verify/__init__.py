"""Compares a reference with a record, or two records, by tables of rules, and names the rule that decided."""
