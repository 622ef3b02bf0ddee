import random
from urllib.parse import quote

import polars as pl
import pytest

from refcat.normalize.surt import surt
from refcat.normalize.urls import find_urls, readings
from refcat.snapshot.columns import WEB_QUERY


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


def linked(*texts, field="unstructured"):
    return find_urls(queries(*texts, field=field)).filter("whole")["url"].to_list()


@pytest.mark.parametrize("field", ["unstructured", "url"])
@pytest.mark.parametrize(
    "written",
    [
        "http://ssrn.com/abstract = 609104",
        "http://ssrn.com/ abstract = 978493",
        "https://cran.r-project.org/package = MASS",
        "https://github.com/ user/repo",
        "https://example.org/news?pid = 2060&sid = ax0k & page = 2",
        "https://example.org/ pubs/ 2014/ a_b/ report. pdf",
        "https://example.org /science/ S0306437915301666",
        "https://example.org/citation .cfm ?id=2482949",
        "https://example.org/citation. cfm? id=2482949",
        "https://example.org/2016% 20State%2 0of",
        "https://example.org/blog/ type-safety-in-three-lemmas",
        "https://example.org/top-10-cloud -fiascos/9 _in_f.html",
        "https://example.org/~ jo",
        "https://www.example.com. au/news",
    ],
)
def test_a_space_that_can_only_be_a_line_break_is_closed(written, field):
    assert linked(f"{written}. Accessed 2/3/2014.", field=field) == [written.replace(" ", "")]


@pytest.mark.parametrize(
    "text",
    [
        "http://ssrn.com/abstract=548 003. August 2005.",
        "http://ssrn.com/abstract on 17 February",
        "https://github.com/user/ repo, 2014",
        "https://github.com/user/ GitThing.",
        "https://github.com/ Statlang, 2014",
        *(f"https://osf.io/ {code}" for code in ("4znzp", "4znzp for the data", "x7k2p and more", "B00X4WHP5E is it")),
        "https://youtu.be/dQw4 w9WgXcQ",
        "https://example.org/news/world -europe. Accessed 2020",
        "https://example.org/news/part -2",
        "https://example.org/citation.cfm?id=645526 .657137",
        "https://example.org/code/Saver .js",
        "https://example.org/a/Seventh -Annual-Report",
        "http://tides.blog spot.com",
        "http://www.example.ac. uk",
        "https://example.org/mw2011/pap ers/art",
        "https://example.org/health/What-is malnutrition.aspx",
        "https://example.org/user manual. pdf",
        "https://example.org/find?lang=en&search String = aim",
        "https://example.org/apps-NDN- Whiteboard",
        "https://example.org/ mirror.example.com/a",
    ],
)
def test_a_url_that_may_be_cut_is_no_link(text):
    assert linked(text) == []


@pytest.mark.parametrize(
    "after",
    [
        *("used for recording", "Vienna, Austria.", "2013.", "2009b", "12/03/2015.", "2018-01-15", "30 August 2001"),
        *(
            "and/or others",
            "ISO/IEC 9899",
            "doi:10.5555/a_b",
            "arXiv:1703.10603",
            "accessed 1/2/14",
            "online.",
            "Jan. 2006.",
        ),
        *("2nd ed.", "21st May 2010", "12Jan2015", "2015Jan12", "3D models", "H1N1 report", "-2010.", "-2018-01-15"),
        *("-Home page", "-accessed 2010", "-the site of a club", "120pp.", ".2010.", ".accessed 2010", "-12/03/2015"),
        *(".12 March 2015", ".The site"),
        *("(a/b)", "Acesso em: 26 set. 2018", "R package version 1.1-1.", "- accessed 2010", "pp. 100-120", "."),
    ],
)
def test_words_after_a_url_leave_it_whole(after):
    urls = ["http://example.org", "http://example.org/", "http://example.org/a/", "http://example.org/a1"]
    assert linked(*(f"{url} {after}" for url in urls)) == urls


def test_a_long_number_after_a_hyphen_is_the_rest_of_the_url():
    assert linked("https://example.org/world-europe -12345678") == ["https://example.org/world-europe-12345678"]


def test_a_url_field_that_a_parser_cut_from_the_string_is_not_linked():
    rows = [
        ("https://github.com/", "Code at https://github.com/ user/repo."),
        ("http://a.org/b", "http://a.org/b c.pdf"),
    ]
    both = pl.DataFrame([(ref, None, *row) for ref, row in enumerate(rows)], WEB_QUERY, orient="row")
    assert find_urls(both).filter("whole")["url"].to_list() == ["https://github.com/user/repo"]


@pytest.mark.parametrize(
    "copy",
    [
        "https://archive.today/20130412093011/http://example.org/a?b=1",
        "http://archive.ph/2013.04.12-093011/example.org/a?b=1",
        "https://archive.is/http://example.org/a?b=1",
        "http://www.webcitation.org/query?url=http%3A%2F%2Fexample.org%2Fa%3Fb%3D1&date=2010-05-01",
        "https://www.webcitation.org/6zzQx9aBc?url=http://example.org/a?b=1",
        "https://wayback.archive-it.org/1234/20150101000000/http://example.org/a?b=1",
        "https://wayback.archive-it.org/all/*/http:/example.org/a?b=1",
        "https://web.archive.org/web/2010id_/example.org/a?b=1",
        "https://arquivo.pt/wayback/20091014000000/http://example.org/a?b=1",
        "https://archive.today/2013/https://web.archive.org/web/20100101000000/http://example.org/a?b=1",
        "http://example.org/a?b=1 [archived at http://www.webcitation.org/6zzQx9aBc] https://perma.cc/AB12-CD34",
    ],
)
def test_a_copy_in_an_archive_names_its_page(copy):
    assert linked(copy) == ["http://example.org/a?b=1"]


@pytest.mark.parametrize(
    "url",
    [
        "http://www.webcitation.org/6zzQx9aBc",
        "https://archive.org/details/tides",
        "https://example.org/20130412093011/story",
        "https://www.jstor.org/stable/1252308",
        "http://hdl.handle.net/1721.1/106096",
    ],
)
def test_an_address_that_holds_no_other_is_a_page(url):
    assert linked(url) == [url]


def test_the_url_field_needs_no_scheme():
    found = find_urls(queries(" example.org/a ", "//example.org", "n/a", "", None, field="url"))
    assert found["ref", "url"].rows() == [(0, "http://example.org/a"), (1, "http://example.org")]


def test_readings_join_what_may_be_line_breaks():
    found = readings(find_urls(queries("(http://example.org/ tools create, last accessed 2013)")))
    assert found.sort("rank")["url"].to_list() == [
        "http://example.org/toolscreate",
        "http://example.org/tools",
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
