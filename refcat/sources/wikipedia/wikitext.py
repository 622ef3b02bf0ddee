"""Wikitext: where its templates begin and end, and what a stretch of it reads as.

Parsing whole articles with mwparserfromhell would take seven times as long as unpacking them, so it is given only
those values and footnotes that hold markup.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

MAX_NESTING = 20  # a template that is nested deeper, or longer, is taken for text
MAX_TEMPLATE_LENGTH = 50_000
MAX_TEXT_LENGTH = 5_000  # of a value or a footnote; the rest is cut

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_INERT = re.compile(
    rf"{_COMMENT.pattern}|<(?i:(nowiki|pre|math|chem|source|syntaxhighlight)(?:\s[^<>]*)?(?<!/)>(.*?)(?:</\1\s*>|(\Z)))",
    re.DOTALL,
)
_ESCAPES = {ord(mark): f"&#{ord(mark)};" for mark in "{}[]|<>='"}
_STRUCTURE = re.compile(r"\{\{|\}\}|\[\[|\]\]|\|")
_NAMED = re.compile(r"([^={\[<]*)=")
_MARKUP = re.compile(r"[{\[<]")
_PAGE_LINK = re.compile(r"\[\[(?:[^\[\]{}|:]*\|)?([^\[\]{}|:]*)\]\]")
_STYLE = re.compile(r"'{2,}")
_ENTITY = re.compile(r"&#?\w{1,32};")
_UNSEEN_LINK = re.compile(
    r"(?i)\s*(?:file|image|category|datei|bild|fichier|archivo|imagen?|immagine|ficheiro|bestand|файл):"
)


@dataclass(frozen=True)
class Template:
    name: str  # in lower case, with single spaces
    named: dict[str, str]  # the parameters that have a value, by their names in lower case
    positional: list[str]
    end: int = 0  # where the text goes on


def without_inert(text: str) -> str:
    """Without comments, and with the markup in `<nowiki>`, formulas and code made plain characters."""

    def plain(inert: re.Match[str]) -> str:
        if not inert[1]:
            return ""
        is_unclosed = inert[3] is not None
        return _COMMENT.sub("", inert[2]) if is_unclosed else inert[2].translate(_ESCAPES)

    return _INERT.sub(plain, text)


def template_at(text: str, start: int) -> Template | None:
    """The template whose braces open at `start`, if they also close."""
    parts, begin, depth, links = [], start + 2, 0, 0
    for mark in _STRUCTURE.finditer(text, start + 2, start + MAX_TEMPLATE_LENGTH):
        sign = mark[0]
        if sign == "|":
            if not depth and not links:
                parts.append(text[begin : mark.start()])
                begin = mark.end()
        elif sign == "}}" and not depth:
            return _template([*parts, text[begin : mark.start()]], mark.end())
        elif sign[0] in "{}":
            if (depth := depth + (1 if sign == "{{" else -1)) > MAX_NESTING:
                break
        else:
            links = links + 1 if sign == "[[" else max(links - 1, 0)
    return None


def _template(parts: list[str], end: int = 0) -> Template:
    named, positional = {}, []
    for part in parts[1:]:
        key = _NAMED.match(part)
        value = part[key.end() :].strip() if key else part.strip()
        if not key or key[1].strip().isdecimal():
            positional.append(value)
        elif value:
            named[key[1].strip().lower()] = value
    name = " ".join(parts[0].replace("_", " ").lower().split()).removeprefix("template:")
    return Template(name, named, positional, end)


def as_text(markup: str, expand: Callable[[Template], str]) -> str:
    """What a reader sees, with each link's address after it in brackets. `expand` gives a template's wikitext."""
    text = markup[:MAX_TEXT_LENGTH]
    if "[[" in text:
        text = _PAGE_LINK.sub(r"\1", text)
    if _MARKUP.search(text):
        text = _render(mwparserfromhell.parse(text, skip_style_tags=True), expand)
    if "''" in text:
        text = _STYLE.sub("", text)
    if "&" in text:  # only with its semicolon, or `?a=1&section=2` would get a section sign
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return " ".join(text.split())


def _render(code: Wikicode | None, expand: Callable[[Template], str], depth: int = 0) -> str:
    if not code or depth > MAX_NESTING:
        return ""
    return "".join(_render_node(node, expand, depth + 1) for node in code.nodes)


def _render_node(node: nodes.Node, expand: Callable[[Template], str], depth: int) -> str:
    match node:
        case nodes.Template():
            rendered = [f"{each.name}={_render(each.value, expand, depth)}" for each in node.params]
            return expand(_template([str(node.name), *rendered]))
        case nodes.Wikilink():
            return "" if _UNSEEN_LINK.match(str(node.title)) else _render(node.text or node.title, expand, depth)
        case nodes.ExternalLink():
            address = re.sub("^//", "https://", _render(node.url, expand, depth))
            return f"{_render(node.title, expand, depth)} ({address})" if node.brackets else address
        case nodes.Tag():
            is_footnote = str(node.tag).lower() == "ref"
            return " " if node.self_closing or is_footnote else _render(node.contents, expand, depth)
        case _:
            return str(node)
