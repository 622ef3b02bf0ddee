"""What holds for all of PubMed, JATS, DataCite, OpenAlex and arXiv."""

import json
import random
import re
import tarfile

import pytest
from lxml import etree

from refcat.demo import SAMPLE
from refcat.formats.blocks import Block
from refcat.formats.streams import open_stream
from refcat.formats.xml import Elements
from refcat.reading.contract import parse_block
from refcat.sources.registry import SOURCES
from tests.sources.reader import json_lines

ODD_VALUES = [None, "", " ", [], {}, [None], [{}], 0, -1, 1.5, 10**30, True, "x", "\\", ["x"], {"name": "x"}]


def damaged_json(value, chance):
    if chance.random() < 0.06:
        return chance.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {name: damaged_json(member, chance) for name, member in value.items() if chance.random() > 0.05}
    return [damaged_json(item, chance) for item in value] if isinstance(value, list) else value


def damaged_xml(written, chance):
    ((_, article),) = Elements(written + b"\0")
    for element in list(article.iterdescendants()):
        if (fate := chance.random()) < 0.05 and element.getparent() is not None:
            element.getparent().remove(element)
        elif fate < 0.1:
            element.clear()
        elif fate < 0.15:
            element.text = chance.choice([" ", "0", "-1", "9" * 30, "x", "[", "10."])
    return etree.tostring(article) + b"\0"


def accounted_for(setting, block):
    """How many records were read or set aside. `parse_block` itself checks that no reference is lost."""
    parsed = parse_block(SOURCES[setting], block)
    return parsed.counts["records"] + parsed.counts["without_identifier"] + len(parsed.rejections)


@pytest.mark.parametrize(
    ("setting", "name"),
    [("datacite", "datacite.jsonl"), ("openalex", "openalex/part_0000.jsonl"), ("arxiv", "arxiv.jsonl")],
)
def test_odd_values_in_json_cost_at_most_their_record(setting, name):
    chance, records = random.Random(1), [json.loads(line) for line in (SAMPLE / name).read_text().splitlines()]
    damaged = [damaged_json(record, chance) for record in records * 100]
    for some in (damaged, [{}], *([record] for record in damaged[:5])):
        assert accounted_for(setting, Block(json_lines(some))) == len(some)


@pytest.mark.parametrize(
    ("setting", "name", "tag"),
    [("pubmed", "pubmed/pubmed25n0001.xml", b"PubmedArticle"), ("jats", "jats/PMC9900136.1.xml", b"article")],
)
def test_missing_and_odd_elements_cost_at_most_their_article(setting, name, tag):
    chance, articles = random.Random(1), re.findall(rb"(?s)<%b[ >].*?</%b>" % (tag, tag), (SAMPLE / name).read_bytes())
    damaged = [damaged_xml(article, chance) for article in articles * 150]
    for some in (damaged, [b"<%b/>\0" % tag], [b"<\0"], *([article] for article in damaged[:5])):
        assert accounted_for(setting, Block(b"".join(some), context="1 1")) == len(some)


def unpacked(path):
    if ".tar" not in path.suffixes:
        with open_stream(str(path)) as stream:
            return stream.read()
    with tarfile.open(path) as archive:
        return b"".join(archive.extractfile(member).read() for member in archive if member.isfile())


@pytest.mark.parametrize(
    ("setting", "record", "reference"),
    [
        ("pubmed", rb"<PubmedArticle>", rb"<Reference>"),
        ("jats", rb"<article ", rb"<ref "),
        ("datacite", rb'"type": ?"dois"', rb'"relationType": ?"(?:References|Cites)"'),
        ("openalex", rb'"referenced_works":', None),
        ("arxiv", rb'"submitter":', None),
    ],
)
def test_real_files_give_all_the_records_and_references_that_their_text_shows(read, shared, setting, record, reference):
    paths = sorted((shared / "samples" / setting).iterdir())
    text, found = b"".join(map(unpacked, paths)), read(SOURCES[setting], *paths)
    papers = [row for row in found.records if not row.get("deleted") and row.get("type") != "peer_review"]
    assert len(papers) == len(re.findall(record, text))
    assert not found.counts["unreadable_lines"]
    if reference:
        listed = sum("index" in row for row in found.references) + found.counts["rejected_references"]
        assert listed == len(re.findall(reference, text))
    else:
        assert found.counts["references"] == b"".join(re.findall(rb'"referenced_works": ?\[.*?\]', text)).count(b"/W")
