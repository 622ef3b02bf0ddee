"""Tells JATS articles from the supplements and lists that lie beside them, and one article from a bundle of many."""

import codecs
import re
from pathlib import Path

from refcat.formats.input_files import InputFile
from refcat.formats.streams import PEEK_BYTES, is_compressed, open_file, undamaged_start
from refcat.formats.xml import root_name

BUNDLE_ROOTS = ("pmc-articleset", "articles")
# An article's package holds figures and supplements of every kind. Only XML and archives are looked into.
NOT_DATA = r".*\.(?!(?:n?xml|jats|gz|t[bgx]z2?|tar|zst|bz2|xz|zip)$)[a-z][a-z0-9]{0,4}"

_ERROR_ROOTS = ("html", "HTML", "Error")  # a web server's or S3's reply, saved in place of the article
_XML_OR_ARCHIVE_NAME = re.compile(r"(?i)\.(?:n?xml|jats|tar|t[bgx]z2?|zip)(?:\.(?:gz|zst|bz2|xz))?$")
_BUNDLE_NAME = re.compile(r"PMC[0-9]+_PMC[0-9]+\.")  # Europe PMC's
_JATS_TAG = b"<article-meta"
_SEARCHED_BYTES = 16 << 20


def why_stray(file: InputFile, head: bytes) -> str:
    """Why the file is no JATS and was never meant to be. A file that may be a damaged article is not stray."""
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        head = head.decode("utf-16", "replace").encode()
    root = root_name(head)
    if root in ("article", *BUNDLE_ROOTS) or _JATS_TAG in head:
        return ""
    if root in _ERROR_ROOTS:
        return "it is a web page" if ".htm" in file.name.lower() else ""
    if root:
        return "" if _holds_jats(file) else f"it is XML, but not JATS: its root element is <{root}>"
    is_damaged = _XML_OR_ARCHIVE_NAME.search(file.name) or is_compressed(head) or (head and not head.strip(b"\0"))
    return "" if is_damaged or head.startswith((b"<?xml", b"<!DOCTYPE article")) else "it is not XML"


def _holds_jats(file: InputFile) -> bool:
    """Articles may stand under any root, and far into the file, as in a reply of OAI-PMH."""
    with open_file(file.path) as stream:
        window = b""
        while _JATS_TAG not in window and (more := stream.read(PEEK_BYTES)):
            window = window[-len(_JATS_TAG) :] + more
    return _JATS_TAG in window


def is_bundle(file: InputFile) -> bool:
    """Whether a damaged file may have held several articles. An unknown number of them would be lost with it."""
    start = undamaged_start(file.path, _SEARCHED_BYTES)
    root, articles = root_name(start), len(re.findall(rb"<article[\s>]", start))
    if _BUNDLE_NAME.match(file.name) or root in BUNDLE_ROOTS:
        return True
    if not root:
        with Path(file.path).open("rb") as packed:
            return is_compressed(packed.read(16))  # the damage hides what it held
    return root not in _ERROR_ROOTS and articles > (root == "article")
