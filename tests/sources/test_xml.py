"""Cutting and parsing XML, whatever its vocabulary."""

import io
import random

import pytest

from refcat.errors import RefcatError
from refcat.formats import xml
from refcat.formats.xml import Elements, element_blocks, text_of


def read(document, block_bytes=1 << 20):
    """The (line, text) of each <item>, and the (line, cause) of each that was set aside."""
    data = document.encode() if isinstance(document, str) else document
    found, rejected = [], []
    for block in element_blocks(io.BytesIO(data), block_bytes, ("item",), sets=("set",)):
        lines = [block.first_line + offset for offset in block.line_offsets]
        elements = Elements(block.data)
        found += [(lines[number - 1], text_of(element)) for number, element in elements]
        rejected += [(lines[each.line - 1], each.cause) for each in elements.rejections]
    return found, rejected


@pytest.mark.parametrize("seed", range(30))
def test_elements_and_their_lines_are_the_same_wherever_the_reads_and_blocks_end(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(xml, "_READ_BYTES", chance.randrange(40, 200))
    gaps = ["", "\n", "\r\n  ", "<!-- <item>not this</item>\n-->", "<items/>", "<other>\n</other>"]
    bodies = {
        "plain": "plain",
        "a\nb": "a\nb",
        "<![CDATA[</item><!--]]>": "</item><!--",
        "x<!-- </item> -->y": "xy",
        "<item-id>é</item-id>": "é",
    }
    document, expected = '<?xml version="1.0"?>\n<set>', []
    for _ in range(40):
        document += chance.choice(gaps)
        body = chance.choice(list(bodies))
        expected.append((document.count("\n") + 1, bodies[body]))
        document += chance.choice(["<item>", '<item\n a="1>2">']) + body + chance.choice(["</item>", "</item >"])
    assert read(document + "</set>\n", chance.randrange(1, 300)) == (expected, [])


def test_a_file_that_is_cut_off_anywhere_is_refused():
    document = "<set>\n<item>a</item>\n<!-- c -->\n<item>b</item>\n</set>"
    for length in range(1, len(document)):
        with pytest.raises(RefcatError):
            read(document[:length])
    with pytest.raises(RefcatError, match=r"line 4: the XML is truncated.*</set>"):
        read(document.removesuffix("\n</set>"))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("<item>a <b> c</item>", "mismatch"),
        ("<item>R & D</item>", "not XML"),
        ("<item>never ends", "not XML"),
        ("<itm>lost its start</item>", "mismatch"),
        ("<item>\0</item>", "not XML"),
        (f"<item>{'<b>' * 300}{'</b>' * 300}</item>", "nested over 256 deep"),
    ],
)
@pytest.mark.parametrize("after", ["", "<item>z</item>"])
def test_a_bad_element_costs_only_itself(bad, cause, after):
    found, ((line, said),) = read(f"<set>\n<item>a</item>\n{bad}\n{after}</set>")
    assert found == [(2, "a"), *([(4, "z")] if after else [])]
    assert line == 3 and cause in said


def test_an_overlong_element_is_passed_over_and_an_endless_one_is_refused(monkeypatch):
    for name, value in {"MAX_ELEMENT_BYTES": 10_000, "_READ_BYTES": 1000, "_MAX_SKIPPED_BYTES": 80_000}.items():
        monkeypatch.setattr(xml, name, value)
    found, ((line, cause),) = read("<set>\n<item>" + "123456789\n" * 3000 + "</item>\n<item>z</item></set>")
    assert (found, line) == ([(3003, "z")], 2) and "longer than" in cause
    with pytest.raises(RefcatError, match=r"line 2: .* no end of it"):
        read("<set>\n<item>" + "123456789\n" * 30_000 + "</item></set>")


def test_an_endless_first_tag_is_refused():
    with pytest.raises(RefcatError, match="not XML"):
        read("<" + "a" * 2_000_000)


def test_nothing_that_the_doctype_declares_is_loaded_or_expanded(tmp_path):
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "set.dtd").write_text('<!ENTITY outer "from the DTD">')
    declared = f'<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}"> <!ENTITY inner "<item>x</item>">'
    document = f'<!DOCTYPE set SYSTEM "{tmp_path}/set.dtd" [{declared}]><set><item>&file; &inner; &outer;</item></set>'
    assert read(document) == ([(1, "&file; &inner; &outer;")], [])


def test_what_only_the_dtd_would_define_is_known_without_it():
    document = "<set><item>&lsqb;1&ndash;3&rsqb; &agr;&Dgr; &LT;&amp;lt; <mml:mi xlink:href='a'>x</mml:mi></item></set>"
    assert read(document) == ([(1, "[1–3] αΔ <&lt; x")], [])


@pytest.mark.parametrize(
    "document",
    [
        "<item>é</item>",
        "\ufeff\n <?xml version='1.0'?><item>é</item>\n<!-- saved -->\n",
        '<?xml version="1.0" encoding="ISO-8859-1"?><set><item>é</item></set>'.encode("latin-1"),
        '<reply xmlns="urn:a"><record><item xmlns="urn:b">é</item></record></reply>',
        "<set/>\n<?xml version='1.0'?>\n<set><item>é</item></set>",
    ],
)
def test_the_wrapping_and_encoding_do_not_matter(document):
    assert [text for _, text in read(document)[0]] == ["é"]


def test_only_the_formats_own_root_may_be_empty():
    assert read("<set/>") == read("<set>\n</set>") == ([], [])
    with pytest.raises(RefcatError, match=r"has no <item> \(its root element is <html>"):
        read("<html><body>503</body></html>")
    with pytest.raises(RefcatError, match="not XML"):
        read('{"item": "<item/>"}')


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("&eacute;<![CDATA[&eacute;\nR&D;]]>&eacute;", "é&eacute;\nR&D;é"),
        ("<!-- <![CDATA[ -->&eacute;<![CDATA[&agr;]]>", "é&agr;"),
    ],
)
def test_entities_in_cdata_stay_as_written(body, text):
    assert read(f"<item>{body}</item>") == ([(1, text)], [])


@pytest.mark.parametrize(
    ("bad", "later"),
    [
        *((bad, "") for bad in ("<item><!-- b</item>", "<item><![CDATA[b</item>", "<!-- b", "<!DOCTYPE set [")),
        ("<item><!-- b</item>", "<item>d<!-- closed --></item>"),
        ("<item><![CDATA[b</item>", "<item><![CDATA[d]]></item>"),
        ("<!-- b", "<!-- closed -->"),
    ],
)
def test_a_comment_or_cdata_that_is_not_closed_hides_no_elements(bad, later):
    with pytest.raises(RefcatError, match=r"line 3: .* never closed"):
        read(f"<set>\n<item>a</item>\n{bad}\n<item>c</item>\n{later}<item>e</item></set>")
