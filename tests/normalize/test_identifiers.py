import string

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from refcat.matching.clean import clean
from refcat.normalize import identifiers
from refcat.schema import REFERENCE, conform

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def cleaned(function, value):
    return function(pl.Series([value], dtype=pl.String))[0]


def cleaned_reference(**fields):
    return clean(conform(pl.DataFrame({name: [value] for name, value in fields.items()}), REFERENCE))


def mentions(**fields):
    return cleaned_reference(**fields)[2].select(pl.col("scheme").cast(pl.String), "value").rows()


@pytest.mark.parametrize(
    ("function", "value", "wanted"),
    [
        (identifiers.doi, " DOI: 10.5555/AB‐1 ", "10.5555/ab-1"),
        (identifiers.doi, "https://dx.doi.org/10.5555/a%3C1%3E", "10.5555/a<1>"),
        (identifiers.doi, "10.5555/100%25", "10.5555/100%25"),
        (identifiers.doi, "10.5555/a&amp;lt;1", "10.5555/a<1"),
        (identifiers.doi, "10.1037//0021-9010", "10.1037/0021-9010"),
        (identifiers.doi, "n/a", None),
        (identifiers.pmid, "PMID: 0123", "123"),
        (identifiers.pmid, "PMC123", None),
        (identifiers.pmcid, "pmc123.1", "PMC123"),
        (identifiers.pmcid, "123", "PMC123"),
        (identifiers.arxiv, "arXiv:math.CA/0611800v2", "math/0611800v2"),
        (identifiers.arxiv, "2202.01037", "2202.01037"),
        (identifiers.arxiv, "2202.010", None),
        (identifiers.isbn, "ISBN-10: 0-8044-2957-X", "9780804429573"),
        (identifiers.isbn, "979-10-90636-07-1", "9791090636071"),
        (identifiers.isbn, "0000000000", None),
    ],
)
def test_examples(function, value, wanted):
    assert cleaned(function, value) == wanted


@seeded
@given(st.integers(10**7, 10**9 - 1), st.integers(0, 9), st.integers(1, 9))
def test_both_forms_of_an_isbn_agree_and_a_wrong_digit_is_noticed(number, position, error):
    body = f"{number:09}"
    check = -sum(int(digit) * weight for digit, weight in zip(body, range(10, 1, -1), strict=True)) % 11
    ten = body + "0123456789X"[check]
    thirteen = cleaned(identifiers.isbn, ten)
    if len(set(body)) > 1:
        assert thirteen[:12] == f"978{body}"
        assert sum(int(digit) * (1, 3)[position % 2] for position, digit in enumerate(thirteen)) % 10 == 0
        assert cleaned(identifiers.isbn, thirteen) == thirteen
    wrong = str((int(ten[position].replace("X", "0")) + error) % 10)
    assert cleaned(identifiers.isbn, ten[:position] + wrong + ten[position + 1 :]) is None


@seeded
@given(
    st.from_regex(r"10\.[0-9]{4,5}/[A-Za-z][A-Za-z0-9._/-]{0,9}(\([0-9]{2}\))?[0-9]{1,4}", fullmatch=True),
    st.sampled_from(
        ["doi:{}.", "(DOI {}), 2001", "https://doi.org/{}/full", "[{}]", "{}; PMID: 5", "<a>{}</a>", "“{}”"]
    ),
)
def test_a_doi_is_found_in_running_text(doi, frame):
    assert ("doi", doi.lower()) in mentions(unstructured="Imre K, 2010. " + frame.format(doi))


@seeded
@given(st.text(max_size=60) | st.text(string.digits + "./-;() \nXdoi:%&#", max_size=60))
def test_no_text_breaks_cleaning(value):
    fields = [name for name, dtype in REFERENCE.items() if dtype == pl.String]
    owners, pieces, found, _ = cleaned_reference(**dict.fromkeys(fields, value))
    assert set(pieces["piece"]) | set(found["piece"]) <= set(owners["piece"])
    assert set(owners["ref"]) == {0}


@pytest.mark.parametrize("text", ["Vol. 1234.5678, p. 9780306406158", "Tel. 0306406152", "doi:10.5555/math/0611800"])
def test_numbers_that_only_look_like_identifiers(text):
    assert [scheme for scheme, _ in mentions(unstructured=text) if scheme != "doi"] == []


@pytest.mark.parametrize(
    "text",
    [
        "Smith, J.; Doe, K. J. Am. Chem. Soc. 2001, 123, 45-50.",
        "Smith J. A title. Lancet. 2017;67(7):449-55; discussion 456.",
        "Zhou C. 2001. Credit spreads with jump risk. Journal of Banking &#38; Finance, 25(11): 2015--2040.",
        "Ode S. A long and winding title of a report. Leeds: Moor Press; 2001; Accessed 3 May 2020.",
    ],
)
def test_one_citation_is_not_cut(text):
    assert cleaned_reference(unstructured=text)[0].height == 1


@pytest.mark.parametrize(
    ("text", "scheme", "value"),
    [
        ("https://www.jstor.org/stable/99117352?seq=1#page_scan", "jstor", "99117352"),
        ("(http://www.jstor.org/stable/pdfplus/99117352.pdf).", "jstor", "99117352"),
        ("https://www.jstor.org/stable/10.2307/99117352", "jstor", "99117352"),
        ("https://www-jstor-org.example.org JSTOR 99117352.", "jstor", "99117352"),
        ("www.jstor.org/stable/j.ctt9zz1.7", "jstor", "j.ctt9zz1.7"),
        ("Online at http://hdl.handle.net/20.500.99999/AB4471.", "hdl", "20.500.99999/ab4471"),
        ("hdl.handle.net/ 9921.1/106096, 2016", "hdl", "9921.1/106096"),
        ("https://repository.example.org/handle/9921/55?show=full", "hdl", "9921/55"),
        ("Available at SSRN: http://ssrn.com/abstract = 9609104.", "ssrn", "9609104"),
        ("https://papers.ssrn.com/sol3/papers.cfm?abstract_id=9609104&download=yes", "ssrn", "9609104"),
        ("SSRN Working Paper No. 9609104", "ssrn", "9609104"),
        ("doi:10.5555/j.j\ufb01n.12", "doi", "10.5555/j.jfin.12"),
        ("doi:10.\u200b5555/\u2060ab.12", "doi", "10.5555/ab.12"),
        ("ＤＯＩ：１０．５５５５／ａｂ．１２", "doi", "10.5555/ab.12"),
        ("doi:10.5555/1-2\u20133", "doi", "10.5555/1-2--3"),
        ("https://www.biorxiv.org/content/10.1101/900072v2", "doi", "10.1101/900072"),
        ("medrxiv.org/content/10.1101/2099.07.05.99900002v1.article-info.", "doi", "10.1101/2099.07.05.99900002"),
        ("doi:10.5555/preprints.27v2", "doi", "10.5555/preprints.27v2"),
    ],
)
def test_an_identifier_is_found_as_people_write_it(text, scheme, value):
    assert (scheme, value) in mentions(unstructured=text)


@pytest.mark.parametrize("text", ["SSRN 2014", "Retrieved from JSTOR database, 2009", "x.org/handle/123456789/55"])
def test_the_name_of_an_archive_is_no_identifier(text):
    assert list(mentions(unstructured=text)) == []
