import random
from urllib.parse import quote

import polars as pl
import pytest

from refcat.normalize.surt import surt
from refcat.normalize.urls import find_urls, readings
from refcat.schema import WEB_QUERY


def queries(*texts, field="unstructured"):
    return pl.DataFrame([{"ref": ref, field: text} for ref, text in enumerate(texts)], WEB_QUERY)


def keys(*urls):
    return surt(pl.Series(urls, dtype=pl.String)).to_list()


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://WWW2.Example.com:443/A/b/?z=1&a=2#x", "com,example)/a/b?a=2&z=1"),
        ("http://example.com", "com,example)/"),
        ("http://me:secret@example.com.:80?", "com,example)/"),
        ("http://example.com:443/", "com,example:443)/"),
        ("ftp://ftp.example.com:21/pub/", "com,example,ftp)/pub"),
        ("example.com/?example=1", "com,example)/?example=1"),
        ("http://www2002.org/cdrom", "org,www2002)/cdrom"),
        ("http://example.com/a/./b//c/../../../../d/..", "com,example)/"),
        ("http://example.com/a/b/../c/..d", "com,example)/a/c/..d"),
        ("http://example.com/%7Ejo/a%2520b/%41 é%", "com,example)/~jo/a%20b/a%20%c3%a9%25"),
        ("http://Bücher.example/", "example,xn--bcher-kva)/"),
        ("http://example.com/?a1=1&a=2&a", "com,example)/?a&a=2&a1=1"),
        (f"http://example.com/p?PHPSESSID={'a1' * 16}&b=1&sid=7", "com,example)/p?b=1&sid=7"),
        (f"http://example.com/p?sid={'a1' * 16}", "com,example)/p"),
        (f"http://example.com/(S({'a1' * 12}))/p.aspx", "com,example)/p.aspx"),
        ("dns:example.com", None),
        ("whois://example.com/a", None),
        ("", None),
        (None, None),
    ],
)
def test_surt(url, key):
    assert keys(url) == [key]


def test_surt_agrees_with_the_keys_of_real_indexes(shared):
    files = [shared / "samples/cdx_files" / name for name in ("iana.cdx", "dupes.cdx", "ia-crawl-headerless.cdx")]
    rows = [line.split() for file in files for line in file.read_text().splitlines() if " http" in line]
    assert keys(*(row[2] for row in rows)) == [row[0] for row in rows]


def test_spellings_of_one_page_have_one_key():
    rng = random.Random(4)

    def word():
        return "".join(rng.choices("abcxyz019~é-", k=rng.randint(1, 6)))

    def spell(path, arguments):
        path = [rng.choice([part, part.upper(), quote(part), f"./{part}", f"no/../{part}"]) for part in path]
        start = rng.choice(["http://{}", "https://www.{}:443", "HTTP://u@WWW3.{}:80"]).format("example.org")
        query = "&".join(rng.sample(arguments, len(arguments)))
        return f"{start}/{'/'.join(path)}{rng.choice(['', '/'])}?{query}{rng.choice(['', '#top'])}"

    pages = [([str(n), word(), word()], [f"{word()}={word()}" for _ in range(n % 4)]) for n in range(300)]
    one, other = (keys(*(spell(*page) for page in pages)) for _ in range(2))
    assert one == other
    assert len(set(one)) == len(pages)


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("Statlang. http://statlang.example.org/: 2014", "http://statlang.example.org/"),
        ("Statlang. http://statlang.example.org doi:10.5555/978-3-540", "http://statlang.example.org"),
        ("(http://bio.example.org/ tools/create, last accessed 2013)", "http://bio.example.org/"),
        ("[available athttp://example.org/a/].", "http://example.org/a/"),
        ("(see https://example.org/wiki/Set_(maths)).", "https://example.org/wiki/Set_(maths)"),
        ("http://example.org/a(accessed 1 May)", "http://example.org/a"),
        ("http://example.org/a.Accessed 1 May", "http://example.org/a"),
        ("〈http://example.org/a.〉 “www.example.com/b,”", "http://example.org/a http://www.example.com/b"),
        ("&lt;http:&sol;&sol;example.org/?a&equals;1&amp;amp;copy=2&gt;", "http://example.org/?a=1&copy=2"),
        ("<a href='http://example.org/a'>here</a>", "http://example.org/a"),
        ("HTTP: //example.org/∼jo/a\\_b{_}c", "http://example.org/~jo/a_b_c"),
        ("http://http://example.org/2018--11--29", "http://example.org/2018-11-29"),
        ("http://www. cs. example. edu/x (2010).", "http://www.cs.example.edu/x"),
        ("http://example.org. Net gains, 2010", "http://example.org"),
        ("http://example.org/long-\ntitle_ Of_it", "http://example.org/long-title_Of_it"),
        ("http://example.org/a- accessed 2010", "http://example.org/a-"),
        ("http://example.org,2013", "http://example.org"),
        ("http://example.org/a;http://example.org/b", "http://example.org/a http://example.org/b"),
        ("http://example.org/?to=http://example.com/", "http://example.org/?to=http://example.com/"),
        ("ftp://anonymous:me@ftp.example.org/pub", "ftp://ftp.example.org/pub"),
        ("https://web.archive.org/web/20101124015604/http://example.org/a", "http://example.org/a"),
        ("见http://例子.中国/路径。", "http://例子.中国/路径"),
        ("https://www.ncbi.nlm.nih.gov/genbank/", "https://www.ncbi.nlm.nih.gov/genbank/"),
        ("https://arxiv.org/help/api", "https://arxiv.org/help/api"),
        ("Graphs. In WWW. ACM, 37-48. In WWW.Springer. HTTP: a protocol. http://dx. http://localhost/", ""),
        (f"http://example.org/{'a' * 3000}", ""),
    ],
)
def test_urls_are_found_and_repaired(text, urls):
    assert find_urls(queries(text))["url"].to_list() == urls.split()


@pytest.mark.parametrize(
    "url",
    [
        "https://doi.org/10.5555/a",
        "http://dx.doi. org/10.5555/a",
        "https://doi.org/https://doi.org/10.5555/a",
        "http://doi.acm.org/10.5555/1.2",
        "https://doi-org.proxy.example.edu/10.5555/a",
        "http://dx.doi.org.proxy.example.edu/10.5555/a",
        "http://arxiv.org/abs/1703.10603v2",
        "https://export.arxiv.org/pdf/hep-ph/9500001.pdf",
        "http://www.ncbi.nlm.nih.gov/pubmed/23885416",
        "https://pubmed.ncbi.nlm.nih.gov/23885416/",
        "https://www.ncbi.nlm.nih.gov/pmc/articles/PMC2671290/",
        "https://pmc.ncbi.nlm.nih.gov/articles/PMC2671290/",
        "http://europepmc.org/abstract/MED/27577437",
    ],
)
def test_an_identifier_is_no_page(url):
    assert find_urls(queries(url)).is_empty()
    assert find_urls(queries(url, field="url")).is_empty()


def test_the_url_field_needs_no_scheme():
    found = find_urls(queries(" example.org/a ", "//example.org", "n/a", "", None, field="url"))
    assert found["ref", "url"].rows() == [(0, "http://example.org/a"), (1, "http://example.org")]


def test_readings_join_what_may_be_line_breaks():
    found = readings(find_urls(queries("(http://example.org/ tools/ create, last accessed 2013)")))
    assert found.sort("rank")["url"].to_list() == [
        "http://example.org/tools/create",
        "http://example.org/tools/",
        "http://example.org/",
    ]


def test_any_text_gives_well_formed_urls():
    rng = random.Random(5)
    bits = [
        *"/.:?#&=%@-_()[]<> \n\x00é。",
        "http://",
        "www.",
        "example",
        ".org",
        "..",
        "%2e",
        "&#0;",
        "&#9999999;",
        "a",
    ]
    texts = ["http://example.org" + "".join(rng.choices(bits, k=rng.randint(0, 14))) for _ in range(3000)]
    read = readings(find_urls(queries(*texts)))
    assert read["ref"].n_unique() > 2000
    assert read["url"].str.contains(r"^http://[^\s<>\x00]+$").all()
    assert read["surt"].str.contains(r"^[!-~]+\)/[!-~]*$").all()
