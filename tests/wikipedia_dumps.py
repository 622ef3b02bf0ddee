"""Small dumps in MediaWiki's export format."""

from xml.sax.saxutils import escape


def page(title, *revisions, namespace=0, redirect=False):
    texts = (f'<revision><text xml:space="preserve">{escape(text)}</text></revision>' for text in revisions)
    lines = [f"<title>{escape(title)}</title>", f"<ns>{namespace}</ns>", '<redirect title="Sea" />' * redirect, *texts]
    return "\n".join(["<page>", *lines, "</page>\n"])


def wiki(*pages, language="en", database="enwiki"):
    root = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">'
    return f"{root}\n<siteinfo><dbname>{database}</dbname></siteinfo>\n{''.join(pages)}</mediawiki>\n".encode()
