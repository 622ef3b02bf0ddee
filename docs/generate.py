"""Writes the reference pages that follow from the declarations in the code: `make docs`."""

import argparse
import itertools
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
from refcat.tasks.commands.cli import make_parser

from refcat.catalog import rules as catalog_rules
from refcat.graph.likeness import SAME_REFERENCE
from refcat.publish.exports.registry import EXPORTS
from refcat.schema import Field
from refcat.snapshot import columns, index_rows
from refcat.verify.reasons import OTHER_REASONS, SHARED_REASONS
from refcat.verify.rule import LINKING
from refcat.verify.rules import TABLES
from refcat.verify.rules.choice import MARGIN, WEIGHTS

_INTRODUCTION = """# Rules

This page is generated from `refcat/verify/rules/` by `make docs`. [Matching](matching.md) says where the rules fit.

In each table the first rule that fires decides a pair. Only `exact` and `strong` verdicts are links. `refcat explain`
shows the rule's name. Its reason is an edge's `match_reason`; an unmatched row has that of its best candidate.
"""
_CATALOG_INTRODUCTION = """# The catalog's rules

This page is generated from `refcat/catalog/rules.py` and `refcat/graph/likeness.py` by `make docs`.
[The catalog](catalog.md) says where the rules fit. In each table the first rule that fires decides a pair.
`refcat explain ID --versus ID` names it.
"""


def options_page() -> str:
    sections = [
        "# Options\n\nThis page is generated from `refcat --help` by `make docs`. Each option of `refcat build` is "
        "also a setting under\n`[refcat]` in `luigi.cfg`, with underscores for its hyphens. The command line wins.\n"
    ]
    (subcommands,) = (action for action in make_parser()._actions if isinstance(action.choices, dict))
    commands, purposes = subcommands.choices, {each.dest: each.help for each in subcommands._choices_actions}
    for name, parser in commands.items():
        # `monthly` repeats the options of `build`, and a page of them is enough.
        inherited = {action.dest for action in commands["build"]._actions} if name == "monthly" else {"help"}
        shown = (action for action in parser._actions if action.dest not in inherited)
        rows = ((f"`{_usage(action)}`", _sentence((action.help or "") % vars(action))) for action in shown)
        text = parser.description or f"{_sentence(purposes[name])}."
        text += " It also takes the options of `refcat build`." * (name == "monthly")
        sections.append(_section(f"`refcat {name}`", ("Argument", "Meaning"), rows, text.strip()))
    return "\n".join(sections)


def _usage(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or "|".join(action.choices or [action.dest.upper()])
    return f"{', '.join(action.option_strings)} {value}".strip()


def _sentence(text: str) -> str:
    """Names that are written in lower case stay so."""
    return text if text.startswith(("fatcat", "arXiv")) else text[:1].upper() + text[1:]


def columns_page() -> str:
    exports = (
        (
            f"`{export.name}/`",
            f"`{export.task}`",
            "No" if export.is_optional else "Yes",
            _sentence(export.description),
        )
        for export in EXPORTS.values()
    )
    own_fields = {
        "target_doi": Field(index_rows.NAMING["target_doi"], "The DOI that the reference names"),
        "part": Field(index_rows.LIST_PART["part"], "The number of the file of `biblioref/` that has its rows"),
    }
    known = columns.EDGE_FIELDS | index_rows.CITED_ONLY_WORK_FIELDS | own_fields
    tables = {
        "edges": (
            columns.EDGE_FIELDS,
            "`biblioref/` has the same fields. Its unmatched rows have the reference as it was given, as the string "
            "`target_unstructured` or the CSL object `target_csl`.",
        ),
        "works": (
            columns.WORK_FIELDS,
            "A row for each release, cited or not. An Open Library work has its key as both `ident` and `work`. "
            "Count by `coalesce(print_year, year)` to get the year of the issue.",
        ),
        "lists": (index_rows.LIST_FIELDS | {"part": known["part"]}, "A row for each citing release or article."),
        "missing-dois": (
            {name: known[name] for name in index_rows.NAMING},
            "A row for each reference to a DOI that the catalog lacks. If it is linked all the same, the catalog "
            "probably has that work under another DOI.",
        ),
        "cited-only": (index_rows.CITED_ONLY_WORK_FIELDS, "A row for each [cited-only work](exports.md#cited-only)."),
        "cited-only-edges": (
            {name: known[name] for name in index_rows.CITED_ONLY_EDGE},
            "A row for each release or article that cites one.",
        ),
    }
    sections = [
        "# Columns\n\nThis page is generated from the declarations by `make docs`. Each Parquet table also has "
        "`bucket`, which you can ignore.\n[Older snapshots](snapshots.md#older-formats) lack some columns.\n",
        _section("Folders", ("Folder", "Task", "Always written", "Holds"), exports),
    ]
    for folder, (fields, text) in tables.items():
        # Neighbours of one type and meaning share a row.
        groups = itertools.groupby(fields, lambda name, fields=fields: (fields[name].dtype, fields[name].published))
        rows = ((", ".join(f"`{n}`" for n in names), _type(dtype), meaning) for (dtype, meaning), names in groups)
        sections.append(_section(folder, ("Column", "Type", "Meaning"), rows, text))
    return "\n".join(sections)


def _type(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.List):
        return f"List of {_type(dtype.inner).lower()}s"
    return "Integer" if dtype.is_integer() else dtype.base_type().__name__


def catalog_rules_page() -> str:
    sections = [_CATALOG_INTRODUCTION]
    for table in (*catalog_rules.TABLES, SAME_REFERENCE):
        rules = table.rules.values()
        rows = ((f"`{rule.name}`", "one" if rule.status in LINKING else "two", rule.sentence) for rule in rules)
        sections.append(_section(table.heading, ("Rule", "They are", "When"), rows))
    return "\n".join(sections)


def rules_page() -> str:
    sections = [_INTRODUCTION]
    for scope, table in TABLES.items():
        rows = ((f"`{rule.name}`", f"`{rule.reason}`", rule.status, rule.sentence) for rule in table)
        sections.append(_section(scope.value, ("Rule", "Reason", "Status", "When"), rows))
    for heading, reasons in (("several rules give", SHARED_REASONS), ("no rule gives", OTHER_REASONS)):
        meanings = ((f"`{reason}`", sentence) for reason, sentence in reasons.items())
        sections.append(_section(f"Reasons that {heading}", ("Reason", "When"), meanings))
    weights = ((finding.capitalize(), str(weight)) for finding, (weight, _) in WEIGHTS.items())
    sections.append(_section("Fit", ("Finding", "Adds"), weights))
    sections.append(f"A record is linked only if every other work fits worse by at least {MARGIN}.\n")
    return "\n".join(sections)


def _section(heading: str, header: Sequence[str], rows: Iterable[Sequence[str]], text: str = "") -> str:
    first, *body = ("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows))
    paragraph = [textwrap.fill(text, 120), ""] if text else []
    return "\n".join([f"## {heading}", "", *paragraph, first, "|---" * len(header) + "|", *body, ""])


PAGES = {"options": options_page, "columns": columns_page, "rules": rules_page, "catalog-rules": catalog_rules_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (Path(__file__).with_name("reference") / f"{name}.md").write_text(page())
