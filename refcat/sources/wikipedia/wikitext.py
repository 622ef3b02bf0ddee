"""Wikitext: where its templates begin and end, and what a stretch of it reads as.

Every step takes linear time, since anyone can edit an article. mwparserfromhell does not: unclosed tags or templates
cost it seconds for a few kilobytes.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

MAX_NESTING = 20  # a template that is nested deeper, or longer, is taken for text
MAX_TEMPLATE_LENGTH = 50_000
MAX_TEXT_LENGTH = 5_000  # of a value or a footnote; the rest is cut

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_INERT = re.compile(
    rf"{_COMMENT.pattern}|<(?i:(nowiki|pre|math|chem|source|syntaxhighlight)(?:\s[^<>]*)?(?<!/)>(.*?)(?:</\1\s*>|(\Z)))",
    re.DOTALL,
)
_ESCAPES = {ord(mark): f"&#{ord(mark)};" for mark in "{}[]|<>='"}
_SEPARATOR_ESCAPES = {ord(mark): _ESCAPES[ord(mark)] for mark in "|="}  # so that they do not cut an outer template
_STRUCTURE = re.compile(r"\{\{|\}\}|\[\[|\]\]|\|")
_NAMED = re.compile(r"([^={\[<]*)=")
_MARKUP = re.compile(r"[{\[<]")
_TAG = re.compile(r"</?([A-Za-z]\w*+)(?:\s[^<>]*|/)?>")
_END_TAG = re.compile(r"</(\w++)\s*>")
_LIST_MARKS = re.compile(r"^[*#:;]+", re.MULTILINE)
# A template, or a link to a page, that holds no other.
_INNERMOST = re.compile(
    r"\{\{(?!\{)((?:(?!\{\{|\[\[|\}\}).)*+)\}\}|\[\[(?!\[)((?:(?!\{\{|\[\[|\]\]).)*+\]?)\]\]", re.DOTALL
)
_SCHEME = r"(?i:(?:https?|ftp):)?//"
_WEB_LINK = re.compile(rf"\[({_SCHEME}[^\s\[\]<>\"]++)((?:(?!\[{_SCHEME})[^\]\n])*+)\]")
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
    if name.startswith("#invoke:"):
        # The first value is a function: `{{#invoke:Cite|journal|...}}` and `{{#invoke:cite journal||...}}`.
        module, function = name.removeprefix("#invoke:").strip(), positional.pop(0).lower() if positional else ""
        name = {"cite": f"cite {function}", "footnotes": function}.get(module, module)
    return Template(name, named, positional, end)


def as_text(markup: str, expand: Callable[[Template], str]) -> str:
    """What a reader sees, with each link's address after it in brackets. `expand` gives a template's wikitext."""
    text = markup[:MAX_TEXT_LENGTH]
    if _MARKUP.search(text):
        text = _render(text, expand)
    if "''" in text:
        text = _STYLE.sub("", text)
    if "&" in text:  # only with its semicolon, or `?a=1&section=2` would get a section sign
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    return " ".join(text.split())


def _render(text: str, expand: Callable[[Template], str]) -> str:
    """Templates and links are replaced from the innermost outwards."""

    def printed(found: re.Match[str]) -> str:
        if found[1] is not None:
            shown = expand(_template(found[1].split("|")))
        else:
            page, _, label = found[2].partition("|")
            shown = "" if _UNSEEN_LINK.match(page) else label or page
        return shown.translate(_SEPARATOR_ESCAPES)

    text = _LIST_MARKS.sub(" ", _without_tags(text) if "<" in text else text)
    for _ in range(MAX_NESTING):
        text, count = _INNERMOST.subn(printed, text)
        if not count:
            break
    return _WEB_LINK.sub(lambda link: f"{link[2].removeprefix(' ')} ({re.sub('^//', 'https://', link[1])})", text)


def _without_tags(text: str) -> str:
    """A tag that is never closed is text, as in `<unknown>`."""
    closed = {name.lower() for name in _END_TAG.findall(text)}

    def printed(tag: re.Match[str]) -> str:
        name = tag[1].lower()
        return " " if name in ("br", "hr", "wbr", "li") or tag[0].endswith("/>") else "" if name in closed else tag[0]

    return _TAG.sub(printed, text)
