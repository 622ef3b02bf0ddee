"""Turns the TeX of titles and names into text.

pylatexenc is asked about one command at a time. Given a whole title, it is slow, it raises an exception for some
commands, and nested optional arguments take it exponential time.
"""

import functools
import logging
import re
from typing import Any

from refcat.formats.journal_macros import JOURNAL_MACROS

# These patterns serve both Python and Polars.
_LETTER = r"(?:\\[ij]\b|[A-Za-z])"
# An accent with its letter, as in `\"o`, `\'{e}` and `\v s`, or any other command.
COMMAND = rf"""\\["'`^~=.] ?(?:\{{{_LETTER}\}}|{_LETTER})|\\[bcdHkruv](?:\{{{_LETTER}\}}| {_LETTER})|\\[A-Za-z]+|\\."""
STYLE = r"\\(?:emph|(?:text|math)(?:rm|bf|it|sf|tt|sc|bb|cal|frak|scr)?|rm|bf|it|em|sf|tt|sc|cal|Bbb|[mh]box)\b *"
# These are letters, so the space that ends them is no gap between words: `Schr\o der`.
NAMED_LETTER = r"(\\(?:ss|ae|oe|aa|AE|OE|AA|[ijloLO])) ([a-z])"

# Commands that print nothing, with the arguments that are not printed either: `\href{address}{text}` prints the text.
_SILENT = re.compile(
    r"\\(?:href|bibinfo|bibfield|foreignlanguage|selectlanguage|noopsort|label|textcolor|color|[hv]space\*?|natexlab"
    r"|BibitemShut|begin|end)\s*\{[^{}]*\}|\\(?:relax|protect|newblock|unskip|ignorespaces|nobreak|allowbreak|xspace"
    r"|(?:up|it|sc|sl)shape|bfseries|normalfont|sl)(?![A-Za-z]) *|\\penalty *-?[0-9]+ *|\\[-/@]"
)
_SPACED_ACCENT = re.compile(r"""(\\(?:["'`^~=.]|[bcdHkruv](?![A-Za-z])))\s*\{\{?\s*(\\[ij]|[A-Za-z])\s*\}?\}""")
# An address, a command, or a mark of mathematics.
_TOKEN = re.compile(
    rf"\\(?:url|path|doi|dodoi|doiurl)\s*\{{(?P<address>(?:[^{{}}]|\{{\\\w+\}})*+)\}}"
    rf"|(?P<command>{COMMAND})(?=(?P<argument> ?\{{[^}}])?)"
    r"|\$|[_^](?=\{|[^\s$]{1,40}\$)"
)
_PUNCTUATION = {"{": "", "}": "", "---": "—", "--": "–", "~": " ", "``": "“", "''": "”"}
_MARKS = re.compile("|".join(map(re.escape, _PUNCTUATION)))


def tex_to_text(tex: str) -> str:
    """`M{\\"u}ller on \\emph{tides}` gives `Müller on tides`. Exporters leave `&` and `%` unescaped, so both stay."""
    if "\\" not in tex:
        return " ".join(_punctuated(tex).split())
    tex = re.sub(NAMED_LETTER, r"\1{}\2", re.sub(STYLE, "", _SILENT.sub("", " ".join(tex.split()))))
    tex = _SPACED_ACCENT.sub(r"\1{\2}", tex)
    parts, done = [], 0
    for found in _TOKEN.finditer(tex):
        parts += [_punctuated(tex[done : found.start()]), _printed(found)]
        done = found.end()
    return " ".join("".join([*parts, _punctuated(tex[done:])]).split())


def _punctuated(text: str) -> str:
    return _MARKS.sub(lambda mark: _PUNCTUATION[mark[0]], text)


def _printed(token: re.Match[str]) -> str:
    if token["address"] is not None:
        return verbatim(token["address"])
    if not (command := token["command"]):
        return ""
    if journal := JOURNAL_MACROS.get(command[1:]):
        return journal
    text = command_text(command)
    # An unknown command with an argument, such as `\enquote{...}`, is taken for a style.
    return "" if token["argument"] and text.isalpha() and text == command[1:] else text


def verbatim(tex: str) -> str:
    """An address or an identifier, without the escapes and braces that exporters add."""
    return re.sub(r"\\url|\\(?=[_&%#~$])|[{}]", "", re.sub(r"\\textunderscore(?:\{\}| )?", "_", tex))


@functools.lru_cache(1 << 12)
def command_text(command: str) -> str:
    """What one match of COMMAND prints. An unknown command, such as `\\SU`, prints its name."""
    converter, known = _converter()
    name = command[1:]
    if name.isalpha() and known.get_macro_spec(name) is None:
        return name
    if name in ("today", "maketitle"):  # these would print the date of the run
        return ""
    try:
        text = converter.latex_to_text(command)
    except (IndexError, KeyError, AttributeError, TypeError, ValueError):  # it wants arguments, which stay in the text
        return ""
    return "" if re.search(r"%[s(]", text) else text  # for `\frac` alone it gives its template, `%s/%s`


@functools.cache
def _converter() -> tuple[Any, Any]:
    from pylatexenc import latex2text  # not at the top, since every command imports every reader

    logging.getLogger("pylatexenc").setLevel(logging.ERROR)
    return latex2text.LatexNodes2Text(), latex2text.get_default_latex_context_db()
