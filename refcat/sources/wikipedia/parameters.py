"""What the Wikipedias call their citation templates and the parameters of those. All names are in lower case.

One table serves all languages, since every Wikipedia also has English templates, and the names do not clash.
"""

from refcat.normalize.schemes import SCHEMES


def _names(*lines: str) -> tuple[str, ...]:
    return tuple(name.strip() for line in lines for name in line.split(","))


# Patterns for the whole name of a template.
CITATION = (
    r"v?cite[ _][^|{}]{1,40}|citation"
    r"|#invoke:\s*(?:cite(?:[ _][^|{}]{1,40})?|citation(?:/cs1)?)"  # long articles call the templates' modules directly
    r"|literatur|internetquelle"  # de
    r"|article|bibliographie|ouvrage|chapitre|lien[ _](?:web|brisé)"  # fr
    r"|cita[ _][^|{}]{1,40}"  # es, it
    r"|citar[ _][^|{}]{1,40}"  # pt
    r"|citeer[ _][^|{}]{1,40}"  # nl
    r"|статья|книга|публикация"  # ru
)
# These only point to a full citation elsewhere in the article.
POINTER = r"sfn\w{0,3}|harv(?:nb|p|txt|sp|sp2|np|s|col(?:nb|txt)?)?|harvard citation[^|{}]{0,40}|cita harvard|cita"
ARCHIVED_COPY = r"webarchive?|wayback|webcite|lien archive|архивировано"

# For each field, its parameters in order of preference: English, then de, fr, es, it, pt, nl and ru.
FIELDS = {
    "title": _names(
        "title, script-title, wstitle, titel, titre, título, titolo, titulo, titre ouvrage, заглавие, название"
    ),
    "subtitle": _names("titelerg, sous-titre, subtítulo, подзаголовок"),
    "chapter": _names(
        "chapter, contribution, entry, article, section",
        "titre chapitre, capítulo, capitolo, capitulo, hoofdstuk, часть",
    ),
    "container": _names(
        "journal, magazine, newspaper, periodical, encyclopedia, encyclopaedia, dictionary, book-title, booktitle",
        "conference, website, work, sammelwerk, werk, périodique, revue, site, publicación, revista, periódico",
        "enciclopedia, obra, sitioweb, rivista, pubblicazione, giornale, opera, sito, jornal, periodico, tijdschrift",
        "krant, издание",
    ),
    "date": _names("year, date, publication-date, jahr, datum, année, año, fecha, anno, data, ano, jaar, год"),
    "publisher": _names("publisher, verlag, éditeur, editorial, editore, editora, publicado, uitgever, издательство"),
    "volume": _names("volume, band, volumen, том"),
    "issue": _names("issue, number, nummer, numéro, número, numero, выпуск, номер"),
    "pages": _names(
        "passage, pages, page, pp, p, article-number, seiten, páginas, página, pagine, pagina, paginas, pagina's",
        "страницы",
    ),
    "edition": _names("edition, auflage, numéro d'édition, edición, edizione, edição, editie, druk"),
    "url": _names(
        "chapter-url, chapterurl, contribution-url, url, online, lire en ligne, url texte, ссылка часть, ссылка",
        "archive-url, archiveurl, archiv-url, urlarchivo, urlarchivio, arquivourl, archiefurl",
    ),
    "id": _names("id"),
    **{name: (name,) for name in SCHEMES},
    "doi": _names("doi, biorxiv, medrxiv"),
    "pmcid": _names("pmc, pmcid"),
    "arxiv": _names("arxiv, eprint"),
    "isbn": _names("isbn, isbn13, isbn1"),
}

# A person's parameters may have a number, as in `last2` and `author2-last`.
SURNAME = _names(
    "last, surname, author-last, author-surname, nom, apellidos, apellido, cognome, último, ultimo, sobrenome",
    "achternaam",
)
GIVEN_NAME = _names("first, given, author-first, author-given, prénom, nombre, nome, primeiro, voornaam")
# A whole name, or several.
AUTHORS = _names("author, authors, vauthors, autor, autores, auteur, auteurs, autore, autori, автор")
FURTHER_AUTHORS = _names("coauthors, coauthor, coautores, coautori, coauteurs, medeauteurs")
