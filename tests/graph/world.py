"""A random world of papers, books and web pages that changes from month to month, as files of every source."""

import itertools
import json
import random
import shutil
from typing import NamedTuple

from tests.sources import test_grobid as grobid
from tests.sources import test_jats as jats
from tests.sources import test_pubmed as pubmed
from tests.support import raw_ref, release, write_lines
from tests.wikipedia_dumps import page, wiki

# The schemes by which the references of each input name what they cite.
CITES_BY = {
    "crossref": ["doi", "doi", "title", "isbn", "url"],
    "pubmed": ["pmid", "doi"],
    "jats": ["pmid", "doi", "pmcid"],
    "datacite": ["doi"],
    "releases": ["target", "doi"],
    "arxiv": [],
    "openalex": ["openalex"],
    "refs": ["doi", "pmid", "pmcid", "arxiv", "title", "isbn", "url"],
    "grobid": ["doi", "arxiv"],
    "wikipedia": ["doi", "pmid", "isbn", "url"],
}
RECORD_INPUTS = list(CITES_BY)[:7]
INPUTS = [*CITES_BY, "openlibrary", "cdx", "overrides"]
PAPERS, BOOKS, PAGES, CLIQUE = 120, 12, 10, 5


class Paper(NamedTuple):
    number: int
    title: str
    author: str
    work: int  # in fatcat
    has_doi: bool

    def name(self, scheme):
        n = self.number
        names = {"target": f"paper{n}", "doi": f"10.5555/p{n}", "pmid": f"{7000 + n}", "pmcid": f"PMC{9000 + n}"}
        return (names | {"arxiv": f"0901.{1000 + n}", "openalex": f"W{5000 + n}", "title": self.title})[scheme]


def isbn(number):
    digits = f"9780306{number:05}"
    return digits + str(-sum(int(digit) * (1, 3)[n % 2] for n, digit in enumerate(digits)) % 10)


def url(number):
    return f"http://site{number}.example.org/page"


class World:
    def __init__(self, folder, seed):
        self.folder, self.random, self.month = folder, random.Random(seed), 0
        # Two of every three papers are versions of one work in fatcat. They have one author, but different titles.
        works = [n // 3 if n % 3 < 2 else PAPERS + n for n in range(PAPERS)]
        authors = {work: self._words(1) for work in works}
        self.papers = [Paper(n, self._words(6), authors[work], work, n % 8 != 7) for n, work in enumerate(works)]
        self.by_title = {paper.title: paper for paper in self.papers}
        self.records = {name: {} for name in RECORD_INPUTS}  # each paper's references
        self.other_lists = {name: {} for name in CITES_BY if name not in RECORD_INPUTS}
        self.books, self.captures, self.overrides = {}, {}, []
        self._former_lists = {}

    def lists(self):
        for source, records in self.records.items():
            for paper, references in records.items():
                yield ("title", paper.title), source.replace("releases", "fatcat"), references
        for source, lists in self.other_lists.items():
            yield from ((name, source.replace("refs", "library"), references) for name, references in lists.items())

    def options(self):
        return [f"--{name}={self.folder / name}" for name in INPUTS]

    def next_month(self, inputs=INPUTS):
        self.month += 1
        for name in inputs:
            (self.folder / name).mkdir(parents=True, exist_ok=True)
            if name in self.records:
                self._change_records(name)
            elif name in self.other_lists:
                self._change_lists(name)
            else:
                getattr(self, f"_change_{name}")(self.folder / name / str(self.month))

    def _words(self, count):
        syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
        return " ".join("".join(self.random.sample(syllables, 4)) for _ in range(count)).capitalize()

    def _some(self, things, share):
        return [thing for thing in things if self.random.random() < share]

    def _references(self, source, number):
        """Neighbours cite each other, the first papers form a clique, and a few references are repeated."""
        numbers = [number ^ 1, (number + 2) % PAPERS, *self.random.sample(range(PAPERS), self.random.randint(0, 6))]
        numbers += range(CLIQUE) if number < CLIQUE else self._some([number], 0.2)
        references = []
        for cited in numbers if CITES_BY[source] else []:
            scheme = self.random.choice(CITES_BY[source])
            others = {"isbn": isbn(cited % BOOKS), "url": url(cited % PAGES)}
            cited = 23 + cited % 4 * 32 if scheme == "arxiv" else cited  # the papers that arXiv may have
            references.append((scheme, others.get(scheme) or self.papers[cited].name(scheme)))
        references += self._some(references, 0.1)
        return list(dict.fromkeys(references)) if source == "datacite" else references

    def _change_records(self, source):
        """New records, corrections, corrections that are undone, records sent again, and deletions."""
        records, folder = self.records[source], self.folder / source
        # A paper without a DOI has one source, so that no rule has to recognise it in another.
        homes = ["pubmed", "jats", "arxiv", "openalex"]
        own = [p for p in self.papers if (source != "arxiv" if p.has_doi else homes[p.number // 8 % 4] == source)]
        share = 0.6 if source in ("arxiv", "crossref", "releases") else 0.25
        sent = {paper: records[paper] for paper in self._some(records, 0.4)}
        for paper in self._some(own, share if self.month == 1 else share / 5):
            sent[paper] = self._references(source, paper.number)
        for paper in self._some(records, 0.3):
            sent[paper] = self._former_lists.get((source, paper), sent.get(paper, records[paper]))
        self._former_lists |= {(source, p): records[p] for p in sent if records.get(p, sent[p]) != sent[p]}
        gone = self._some(records, 0.08)
        records |= sent
        is_new_dump = self.random.random() < 0.3
        if is_new_dump:
            shutil.rmtree(folder)
            sent = dict(self.random.sample(list(records.items()), len(records)))
        elif source not in ("pubmed", "releases", "openalex"):  # the others have no way to say so
            gone = []
        for paper in gone:
            del records[paper]
        sent = {paper: references for paper, references in sent.items() if paper in records}
        folder.mkdir(exist_ok=True)
        if sent:
            getattr(self, f"_write_{source}")(folder, sent)
        if gone and not is_new_dump:
            self._write_deletions(source, folder, gone)

    def _change_lists(self, source):
        lists, folder = self.other_lists[source], self.folder / source
        for paper in self._some([paper for paper in self.papers if paper.has_doi], 0.2 if self.month == 1 else 0.04):
            name = ("en", paper.author) if source == "wikipedia" else ("doi", paper.name("doi"))
            lists[name] = self._references(source, paper.number)
        for name in self._some(lists, 0.05):
            del lists[name]
        shutil.rmtree(folder)
        folder.mkdir()
        for number, (name, references) in enumerate(lists.items()):
            getattr(self, f"_write_{source}")(
                folder / f"{number // 9 if source == 'refs' else number}", name, references
            )

    def _change_openlibrary(self, path):
        lines = []
        for number in self.random.sample(range(BOOKS), BOOKS * 2 // 3):
            work = f"OL{self.month}{number:02}W"
            edition = {"title": self._words(4), "isbn_13": [isbn(number)], "works": [{"key": f"/works/{work}"}]}
            if self.random.random() < 0.8:
                lines += [
                    ("edition", f"/books/OL{number + 1}M", edition),
                    ("work", f"/works/{work}", {"title": edition["title"]}),
                ]
                self.books[isbn(number)] = work
            else:
                lines.append(("delete", f"/books/OL{number + 1}M", {}))
                self.books.pop(isbn(number), None)
        path.write_text(
            "".join(f"/type/{kind}\t{key}\t{self.month}\t2020\t{json.dumps(body)}\n" for kind, key, body in lines)
        )

    def _change_cdx(self, path):
        numbers = self.random.sample([n for n in range(PAGES) if url(n) not in self.captures], 2)
        self.captures |= {url(n): f"https://web.archive.org/web/20100101000000/{url(n)}" for n in numbers}
        line = "org,example,site{})/page 20100101000000 {} text/html 200 AAAA - - 10 0 a.warc.gz\n"
        path.write_text("".join(line.format(n, url(n)) for n in numbers))

    def _change_overrides(self, path):
        """Each line is right when it is written, and stays, whatever becomes of its records."""
        used = {name for _, source, target, _ in self.overrides for name in (source, target)}
        free = [p for p in self.papers if p.has_doi and any(p in records for records in self.records.values())]
        free = [name for paper in free if (name := ("doi", paper.name("doi"))) not in used]
        self.random.shuffle(free)
        in_fatcat = [(("doi", p.name("doi")), p.work) for p in self.records["releases"]]
        siblings = [(a, b) for (a, x), (b, y) in itertools.combinations(in_fatcat, 2) if x == y and a in free]
        lines = [("split", *siblings[0], None)]
        free = [name for name in free if name not in siblings[0]]
        lines += [("join", free.pop(), free.pop(), None), ("force", free.pop(), free.pop(), None)]
        lines.append(("force", free.pop(), ("book", self.random.choice(list(self.books.values()))), None))
        links = {
            source: target
            for paper, references in self.records["crossref"].items()
            for target in references
            if (source := ("doi", paper.name("doi"))) in free and target in free and target != source
        }
        lines += [
            (action, *link, None) for action, link in zip(["forbid", "forbid", "force"], links.items(), strict=False)
        ]
        article = self.random.choice([name for name in self.other_lists["wikipedia"] if name not in used])
        lines.append(("force", article, free[0], 2))
        self.overrides += lines
        rows = (f"{action},{':'.join(source)},{target[1]},{index or ''}\n" for action, source, target, index in lines)
        path.write_text("action,source,target,ref_index\n" + "".join(rows))

    @property
    def _day(self):
        return f"2020-{self.month:02}-01"

    def _write_crossref(self, folder, sent):
        def reference(scheme, value):
            if scheme == "title":
                return {"article-title": value, "author": self.by_title[value].author, "year": "2001"}
            return {{"doi": "DOI", "isbn": "ISBN", "url": "unstructured"}[scheme]: value}

        works = (
            {"DOI": paper.name("doi"), "type": "journal-article", "title": [paper.title]}
            | {"author": [{"given": "Ada", "family": paper.author}], "issued": {"date-parts": [[2001]]}}
            | {"indexed": {"timestamp": self.month}, "reference": [reference(*cited) for cited in references]}
            for paper, references in sent.items()
        )
        write_lines(folder / f"{self.month}.jsonl", works)

    def _write_pubmed(self, folder, sent):
        def article(paper, references):
            author = f"<Author><LastName>{paper.author}</LastName><ForeName>Ada</ForeName></Author>"
            inside = "<Journal><JournalIssue><PubDate><Year>2001</Year></PubDate></JournalIssue></Journal>"
            inside += f"<ArticleTitle>{paper.title}</ArticleTitle><AuthorList>{author}</AuthorList>"
            cited = (pubmed.ids(**{scheme.replace("pmid", "pubmed"): value}) for scheme, value in references)
            data = pubmed.ids(doi=paper.name("doi")) if paper.has_doi else ""
            data += f"<ReferenceList>{''.join(f'<Reference>{ids}</Reference>' for ids in cited)}</ReferenceList>"
            return pubmed.article(paper.name("pmid"), inside, data=data)

        text = pubmed.file(*itertools.starmap(article, sent.items()))
        (folder / f"pubmed25n{2 * self.month:04}.xml").write_text(text)

    def _write_jats(self, folder, sent):
        def article(paper, references):
            meta = jats.ids(pmc=paper.name("pmcid"), **{"pmcid-ver": f"{paper.name('pmcid')}.{self.month}"})
            meta += jats.ids(doi=paper.name("doi")) if paper.has_doi else ""
            meta += f"<title-group><article-title>{paper.title}</article-title></title-group><contrib-group>"
            name = f"<surname>{paper.author}</surname><given-names>Ada</given-names>"
            meta += f'<contrib contrib-type="author"><name>{name}</name></contrib>'
            meta += "</contrib-group><pub-date><year>2001</year></pub-date>"
            citation = '<element-citation><pub-id pub-id-type="{}">{}</pub-id></element-citation>'
            return jats.article(meta, itertools.starmap(citation.format, references))

        text = "".join(itertools.starmap(article, sent.items()))
        (folder / f"{self.month}.xml").write_text(f"<articles>\n{text}</articles>\n")

    def _write_datacite(self, folder, sent):
        cites = {"relationType": "References", "relatedIdentifierType": "DOI"}
        works = (
            {"doi": paper.name("doi"), "types": {"resourceTypeGeneral": "JournalArticle"}, "publicationYear": 2001}
            | {"titles": [{"title": paper.title}], "creators": [{"givenName": "Ada", "familyName": paper.author}]}
            | {
                "updated": self._day,
                "relatedIdentifiers": [cites | {"relatedIdentifier": doi} for _, doi in references],
            }
            for paper, references in sent.items()
        )
        write_lines(folder / f"{self.month}.jsonl", works)

    def _write_releases(self, folder, sent):
        releases = (
            release(paper.name("target"), paper.title, [f"Ada {paper.author}"], 2001, doi=paper.name("doi"))
            | {"work_id": f"work{paper.work}"}
            | {"refs": [{"extra": {"doi": to}} if by == "doi" else {"target_release_id": to} for by, to in references]}
            for paper, references in sent.items()
        )
        write_lines(folder / f"{self.month}.jsonl", releases)

    def _write_arxiv(self, folder, sent):
        papers = (
            {"id": paper.name("arxiv"), "title": paper.title, "authors_parsed": [[paper.author, "Ada", ""]]}
            | {"update_date": self._day, "versions": [{"created": "Mon, 2 Apr 2001 19:18:42 GMT"}]}
            for paper in sent
        )
        write_lines(folder / f"{self.month}.jsonl", papers)

    def _write_openalex(self, folder, sent):
        works = (
            {"id": paper.name("openalex"), "doi": paper.name("doi") if paper.has_doi else None, "title": paper.title}
            | {"publication_year": 2001, "authorships": [{"raw_author_name": f"Ada {paper.author}"}], "type": "article"}
            | {"updated_date": self._day, "referenced_works": [work for _, work in references]}
            for paper, references in sent.items()
        )
        write_lines(folder / f"{self.month}.jsonl", works)

    def _write_deletions(self, source, folder, gone):
        if source == "pubmed":
            pmids = "".join(f'<PMID Version="1">{paper.name("pmid")}</PMID>' for paper in gone)
            text = pubmed.file(f"<DeleteCitation>{pmids}</DeleteCitation>\n")
            (folder / f"pubmed25n{2 * self.month + 1:04}.xml").write_text(text)
        elif source == "releases":
            deletions = ({"ident": paper.name("target"), "state": "deleted"} for paper in gone)
            write_lines(folder / f"{self.month}-deleted.jsonl", deletions)
        else:
            rows = "".join(f"{paper.name('openalex')},{self._day}\n" for paper in gone)
            (folder / f"{self.month}-deleted_ids.csv").write_text(f"work_id,deleted_date\n{rows}")

    def _write_refs(self, path, name, references):
        with path.open("a") as file:
            for index, (scheme, value) in enumerate(references, 1):
                said = {scheme.replace("arxiv", "arxiv_id"): value}
                if scheme == "title":
                    said |= {"contrib_raw_names": [self.by_title[value].author], "year": 2001}
                line = raw_ref(":".join(name), index=index, ref_source="library", **said)
                print(json.dumps(line | {"work_ident": None}), file=file)

    def _write_grobid(self, path, name, references):
        entry = '<biblStruct><analytic><idno type="{}">{}</idno></analytic></biblStruct>'
        header = grobid.HEADER.replace("10.5555/Citing", name[1])
        path.with_suffix(".tei.xml").write_text(grobid.tei(*itertools.starmap(entry.format, references), header=header))

    def _write_wikipedia(self, path, name, references):
        text = " ".join(f"<ref>{{{{citation|{scheme}={value}}}}}</ref>" for scheme, value in references)
        path.with_suffix(".xml").write_bytes(wiki(page(name[1], text)))
