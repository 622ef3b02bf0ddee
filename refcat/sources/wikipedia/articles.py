"""Finds an article's citations, in the order in which a reader meets them."""

import re
from collections.abc import Iterator

from refcat.normalize.schemes import SCHEMES
from refcat.sources.wikipedia import parameters, templates, wikitext
from refcat.sources.wikipedia.templates import Citation

_FOOTNOTE_TAG = re.compile(r"<(/?)[Rr][Ee][Ff](\s[^<>]*|/)?>")
_ATTRIBUTE = re.compile(r"""(?i)\b(name|group)\s*=\s*(?:"([^"]*)"?|'([^']*)'|([^\s"'][^\s]*))""")
_CITATION = re.compile(rf"\{{\{{\s*(?i:(?:template:)?(?:{parameters.CITATION}))\s*\|")
_POINTER = re.compile(rf"\{{\{{\s*(?i:(?:#invoke:footnotes\|)?(?:{parameters.POINTER}))\s*\|")
_REUSE = re.compile(r"\{\{\s*[Rr]\s*\|")  # `{{r|a|b}}` is `<ref name=a/><ref name=b/>`
_LIST_ITEM = re.compile(r"\n:*[*#][*#:]*([^\n]*)")
_IDENTIFIED = re.compile(r"ISBN[ :|]*[0-9]|\b10\.[0-9]{4,9}/|PMID[ :|]*[0-9]|\{\{(?i:isbn|pmid|pmc|arxiv)\s*\|")
_ONLY_AN_IDENTIFIER = re.compile(r"\0++(?:[\s.,;]*+(?:\{\{[^{}]*\}\}|ISBN [0-9Xx-]++))+[\s.]*")
_RUN_OF_WORDS = re.compile(r"[^\0\n]+")
_BULLET = re.compile(r"(?:^|\n)\*+")
_BARE_ADDRESS = re.compile(r"(?<!\S)(https?://\S+?)([.,;:]?) ")
_LINKED = re.compile(r"https?://|www\.")

_Found = tuple[int, list[Citation]]  # where in the article, and what


def citations(text: str, language: str) -> list[Citation]:
    """A named footnote counts once, where it is first used. Its name is the `key` of its citations."""
    footnotes, outside = _footnotes(wikitext.without_inert(text))
    found = [(start, _in_footnote(body, name, language)) for start, name, body in footnotes]
    listed, outside = _take_templates(outside, language)
    found += listed
    found += _listed_in_words(outside)
    return _in_order(found)


def _in_order(found: list[_Found]) -> list[Citation]:
    return [citation for _, cited in sorted(found, key=lambda each: each[0]) for citation in cited]


def _footnotes(text: str) -> tuple[list[tuple[int, str, str]], str]:
    """Each footnote's first use, name and body; and the text with blanks in their place."""
    first_use: dict[str, int] = {}
    bodies: dict[tuple[str, str] | int, tuple[int, str, str]] = {}
    outside, done, opened = [], 0, None
    for tag in _FOOTNOTE_TAG.finditer(text):
        if not tag[1]:
            name = _footnote_name(tag[2] or "")
            first_use.setdefault(name[1], tag.start())
            if not tag[0][:-1].rstrip().endswith("/"):
                opened = tag, name
        elif opened:
            (start, name), opened = opened, None
            if body := text[start.end() : tag.start()].strip():
                bodies.setdefault(name if name[1] else start.start(), (start.start(), name[1], body))
            outside += [text[done : start.start()], " " * (tag.end() - start.start())]
            done = tag.end()
    for reuse in _REUSE.finditer(text):
        if template := wikitext.template_at(text, reuse.start()):
            for used in template.positional:
                first_use[used] = min(first_use.get(used, len(text)), reuse.start())
    footnotes = [(first_use[name] if name else start, name, body) for start, name, body in bodies.values()]
    return footnotes, "".join([*outside, text[done:]])


def _footnote_name(attributes: str) -> tuple[str, str]:
    """Its group and its name."""
    given = {key.lower(): "".join(value).strip() for key, *value in _ATTRIBUTE.findall(attributes.rstrip("/ "))}
    return given.get("group", ""), given.get("name", "")


def _in_footnote(body: str, name: str, language: str) -> list[Citation]:
    """The footnote's templates, or else its text. It may list several works, or name another beside a template."""
    found, rest = _take_templates(body, language)
    if len(found) == 1 and _ONLY_AN_IDENTIFIER.fullmatch(rest):  # as in `{{cite journal|...}} {{doi|...}}`
        [(_, [citation])] = found
        found = [(0, [templates.identifiers_in(rest) | citation])]
    elif found:
        found += [
            (run.start(), _in_words(run[0])) for run in _RUN_OF_WORDS.finditer(rest) if _IDENTIFIED.search(run[0])
        ]
    else:
        found = [(0, _in_words(item.strip())) for item in _BULLET.split(body) if item.strip()]
    cited = _in_order(found)
    return [citation | {"key": name} for citation in cited] if name else cited


def _take_templates(text: str, language: str) -> tuple[list[_Found], str]:
    """The citation templates, and the text with NULs in their place."""
    found, rest, done = [], [], 0
    for opening in _CITATION.finditer(text):
        template = wikitext.template_at(text, opening.start()) if opening.start() >= done else None
        is_quotation = template and language == "fr" and template.name == "citation"
        if template and not is_quotation and (citation := templates.citation(template)):
            found.append((opening.start(), [citation]))
            rest += [text[done : opening.start()], "\0" * (template.end - opening.start())]
            done = template.end
    return found, "".join([*rest, text[done:]])


def _listed_in_words(text: str) -> Iterator[_Found]:
    """The items of a bibliography that are written out. Only an identifier tells them from other lists."""
    for item in _LIST_ITEM.finditer(text):
        if _IDENTIFIED.search(item[1]) and "\0" not in item[1]:
            yield item.start(), _in_words(item[1])


def _in_words(markup: str) -> list[Citation]:
    """What a footnote or an item cites without one of the known templates."""
    if markup.startswith("{{") and (only := wikitext.template_at(markup, 0)) and not markup[only.end :].strip(" ."):
        citation = templates.citation(only)
        if "title" in citation or not SCHEMES.keys().isdisjoint(citation):
            return [citation]
    # Brackets say that the address ends there. In wikitext, unlike in print, a space is never a break within one.
    text = _BARE_ADDRESS.sub(r"(\1)\2 ", templates.plain(markup))
    if _POINTER.search(markup) and not _IDENTIFIED.search(markup) and not _LINKED.search(text):
        return []
    # An unknown template prints what only its own page says. It stays as written, so that the footnote is not lost.
    return [{"unstructured": text if re.search(r"[^\W\d_]", text) else " ".join(markup.split())[:500]}]
