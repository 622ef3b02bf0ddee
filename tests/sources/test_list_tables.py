from refcat.query.lists.csl import from_item
from refcat.query.lists.read import read_list


def inputs(tmp_path, table, **options):
    (path := tmp_path / "list.csv").write_text(table)
    return [entry.input for entry in read_list(str(path), **options)]


def test_a_row_that_only_begins_like_the_header_is_kept(tmp_path):
    table = "Type,Cited\nBook,Imre K. Mosses\nOther,Tarn G. Lichens\nType,Vask T. Tides\n"
    assert inputs(tmp_path, table, column="cited") == ["Imre K. Mosses", "Tarn G. Lichens", "Vask T. Tides"]
    assert inputs(tmp_path, "title,year\nTitle,2010\n") == ["(2010). Title"]


def test_the_header_of_a_joined_file_is_no_entry(tmp_path):
    assert inputs(tmp_path, '"Article Title",Year\nMosses,2010\n' * 2) == ["(2010). Mosses"] * 2
    assert inputs(tmp_path, "Type,Cited\nBook,Mosses\n" * 2, column="cited") == ["Mosses"] * 2
    assert inputs(tmp_path, "Reference\nImre K, Mosses\n" * 2) == ["Imre K, Mosses"] * 2


def test_an_item_with_its_authors_in_one_string_keeps_its_year():
    item = {"title": "Mosses", "author": "Imre K; Tarn G", "issued": {"date-parts": [[2010, 5]]}}
    assert from_item(item).fields == {"title": "Mosses", "authors": ["Imre K", "Tarn G"], "year": 2010}


def test_a_stray_quote_that_a_later_one_closes_swallows_no_row(tmp_path):
    table = 'year,title\n1999,"Open\n2000,Two\n2001,A disk of 5"\n'
    assert inputs(tmp_path, table) == ["(1999). Open", "(2000). Two", '(2001). A disk of 5"']
