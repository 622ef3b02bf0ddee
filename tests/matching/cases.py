"""Kinds of fault that users of other citation graphs have reported, each with the right answer. All are invented."""

from dataclasses import dataclass, field

from tests.support import release


@dataclass
class Case:
    name: str
    reference: str | dict
    links: str = ""  # the idents, Open Library keys or URLs that it must link to
    without: str = ""  # what it must link to once the catalogs lack those
    expect: dict = field(default_factory=dict)
    cited_in: int | None = None


def article(ident, title, authors, year, journal, volume=None, pages=None, **fields):
    return release(
        ident,
        title,
        authors.split("; ") if authors else [],
        year,
        journal=journal,
        volume=volume,
        pages=pages,
        **fields,
    )


def plain(ident, title="Some work", authors="A. Nyone", year=2000, **fields):
    return article(ident, title, authors, year, None, **fields)


SICI = "10.5555/(SICI)1000-0000(19971020)38:2<167::AID-X1>3.0.CO;2-Z"

RELEASES = [
    article(
        "review",
        "Tides of the Inner Sea",
        "Mara Vask; Peter Orlen",
        1999,
        "Journal of Maritime History",
        "12",
        "101-102",
    ),
    article("ownreview", "The Salt Roads of Europe", "Ida Kemp", 1987, "Choice Notes", "25", "300"),
    article(
        "original",
        "Screening and late mortality",
        "Tom Amrel; Rita Bosk; Ed Cale",
        2017,
        "Annals of Clinical Review",
        "67",
        "449-455",
        issue="7",
    ),
    article("letter", "Screening and late mortality", "Tom Amrel", 2018, "Annals of Clinical Review", "68", "608"),
    article(
        "sameyearletter",
        "Screening and late mortality",
        "Tom Amrel",
        2017,
        "Annals of Clinical Review",
        "67",
        "901-902",
    ),
    article(
        "erratum",
        "Erratum: Screening and late mortality",
        "Tom Amrel; Rita Bosk; Ed Cale",
        2017,
        "Annals of Clinical Review",
        "67",
        "990",
    ),
    article(
        "sibling",
        "Building a culture of quality in rural clinics",
        "Bo Wend; Pia Jaro",
        2014,
        "Health Policy",
        "33",
        "88",
    ),
    article(
        "mice",
        "Long term effects of dietary restriction on hepatic gene expression in mice",
        "Li Wang",
        2012,
        "Liver Letters",
        "4",
        "10-19",
    ),
    article("partone", "Simulations of merging droplets I: model", "Sam Rell", 2002, "Fluid Letters", "34", "481"),
    article("partthree", "Simulations of merging droplets 3. Jets", "Sam Rell", 2003, "Fluid Letters", "45", "1077"),
    article("unnumbered", "Waves on stratified shores", "Una Holm", 1990, "Coastal Notes", "3", "20-30"),
    article("articleone", "Lichen on granite", "Ana Pohl", 2019, "Open Reports", "9", "1"),
    article("moss", "Moss growth on basalt", "Kay Imre", 2019, "Open Reports", "9", "4417"),
    article("dorr", "Erratum: Bound states", "Hal Dorr", 1974, "Physical Notes D", "10", "1669"),
    article("elmerratum", "Erratum: Soft pions", "Jo Elm", 1974, "Physical Notes D", "10", "1669"),
    article("elm", "Soft pions", "Jo Elm", 1974, "Physical Notes D", "9", "1444"),
    article("elmlater", "Hard kaons", "Jo Elm", 1975, "Physical Notes D", "11", "212"),
    article("arden", "Spin waves", "Lou Arden", 1979, "Nuovo Giornale A", "50", "393"),
    plain(
        "holt", "Dust in dwarf galaxies", "Eva Holt", 2006, ids={"arxiv": "astro-ph/0600001v1"}, release_type="article"
    ),
    article("dray", "Winds of massive stars", "Sid Dray", 2006, "Star Notes", "372", "1227"),
    plain("handbook", "Enzyme kinetics handbook", "", 2008, doi="10.5555/978-3-540", release_type="book"),
    article(
        "issue",
        None,
        "",
        1998,
        "Environmental Toxicology",
        "17",
        doi="10.5555/etx.v17:12",
        extra={"crossref": {"type": "journal-issue"}},
    ),
    article("noor", "Zinc in trout", "Kim Noor", 1998, "Environmental Toxicology", "17", "2405-2410", issue="12"),
    plain("dead", "Deleted DOI", "", None, doi="10.5555/dead.0001"),
    article("ferns", "Ferns of the upper valley", "Gus Tarn", 2004, "Plant Notes", "8", "14-20"),
    plain("folding", "Chain folding", "Art Pell", 2007, doi="10.5555/fold.1"),
    article("inpress", "Tidal locking of young planets", "Noa Sarb", 2021, "Star Notes", "500", "77"),
    article("contents", "Table of Contents", "", 2016, "Plant Notes", "20", "2-3"),
    article("editorial", "Editorial", "Max Quill", 2011, "Plant Notes", "15", "1-2"),
    plain("berg", "Complex Analysis", "Ole Berg", 1979, release_type="book"),
    plain("lund", "Complex Analysis", "Anna Lund", 1979, release_type="book"),
    article(
        "eprint", "Lattice sieving, full version", "Mia Kolb", 2019, "Cryptology ePrint Archive", release_type="article"
    ),
    article(
        "sieving",
        "Faster sieving",
        "Mia Kolb",
        2020,
        "Proceedings of Crypto",
        pages="5-30",
        release_type="paper-conference",
    ),
    plain("volume", "Proceedings 2010", "", doi="10.5555/proc.2010"),
    plain("proc002", doi="10.5555/proc.2010.002"),
    plain("annrev", doi="10.5555/annrev-fin-010421-085556"),
    plain("tpx", doi="10.5555/tpx.121"),
    plain("bracket", doi="10.5555/0370-2693(80)90268-3"),
    plain("closing", doi="10.5555/2015.2513(00)"),
    plain("sici", doi=SICI),
    plain("tamm", "Gluon fusion", "Q. Tamm", 1995, ids={"arxiv": "hep-ph/9501001v2"}),
    plain("atom", ids={"arxiv": "atom-ph/9600001v1"}),
    plain("firstversion", ids={"arxiv": "2202.01037v1"}, work_id="wversions"),
    plain("lastversion", ids={"arxiv": "2202.01037v10"}, work_id="wversions"),
    plain("pubmed", ids={"pmid": "7654321", "pmcid": "PMC246810.1"}),
    article(
        "kiln",
        "Kiln design in the north",
        "Eli Roth",
        1981,
        "Clay Studies",
        pages="10-30",
        release_type="chapter",
        ids={"isbn13": "978-0-306-40615-7"},
    ),
    article(
        "glaze",
        "Glazes of the river towns",
        "Uma Seth",
        1981,
        "Clay Studies",
        pages="31-60",
        release_type="chapter",
        ids={"isbn13": "978-0-306-40615-7"},
    ),
    plain(
        "bothbook",
        "A Grammar of Wind",
        "Ria Stoll",
        2003,
        doi="10.5555/wind",
        release_type="book",
        ids={"isbn13": "978-1-86197-271-2"},
    ),
    article("alm", "Tracks in mica", "Jan Alm", 2006, "Nuclear Tracks", "53", "270", doi="10.5555/nt.53.270"),
    article("ost", "A toolkit for detectors", "Sue Ost", 2003, "Instruments and Methods A", "506", "250"),
    plain("ibid", "Ibid", "", 1990),
    article("gran", "Orbits of binaries", "Fay Gran", 1994, "Astronomy Review", "282", "269-276"),
    article(
        "hagel", "Rotational lines of water", "Jan Hagel; Will Krug", 1980, "Journal of Chemical Studies", "72", "4286"
    ),
    article("frontmatter", "Journal of Market Studies", "", 1994, "Journal of Market Studies", "31", "190-191"),
    article("volumeindex", "Index to Volume 31", "", 1994, "Journal of Market Studies", "31", "600"),
    article("online", "Credit lines of small firms", "Ali Sufan", 2007, "Review of Money", "22", "1057-1088"),
    article(
        "footnote",
        "Layoffs and their consequences1The authors thank the editor.1",
        "Kim Vole",
        1998,
        "Review of Money",
        "48",
        "127-158",
    ),
    article(
        "runninghead",
        "Boundary work of headquarters executives in large firms",
        "Jul Birk",
        2017,
        "Firm Studies",
        subtitle="Boundary Work",
    ),
    article(
        "oneword", "Pixie", "Ron Tam; Liv Ek", 2011, "Systems Letters", subtitle="a tiny scheduler for sensor networks"
    ),
    article(
        "archive",
        "Early steps toward an energy census",
        "Lin Moses",
        1979,
        "Census Review",
        "33",
        "97",
        doi="10.2307/1",
    ),
    article(
        "publisher",
        "Early Steps Toward an Energy Census",
        "Lin E. Moses",
        1979,
        "Census Review",
        "33",
        "97-101",
        doi="10.1080/1",
        issue="3",
    ),
    article(
        "ruben",
        "Endoscopic repair of the airway",
        "Rúben Gouvêa",
        1995,
        "European Respiratory Journal",
        "8",
        "1030-1034",
    ),
    article("chinese", "长江流域水稻产量的气候因素", "王小明; 李华", 2009, "农业学报", "35", "120-128"),
    article("cyrillic", "Генетика популяций северного оленя", "Елена Кузьмина", 2014, "Генетика", "50", "214-221"),
    article(
        "translated",
        "Soil erosion in the Alps",
        "Urs Keller",
        1988,
        "Bodenkunde",
        "7",
        "55-70",
        doi="10.5555/boden.7.55",
    ),
    article(
        "numbered",
        "Pairing in fission",
        "Jhil Sadu",
        2014,
        "Physical Notes C",
        "90",
        doi="10.5555/physnotesc.90.061304",
    ),
    article("briefreview", "The Copper Coast Traders", "Nils Ebbe", 1992, "Economic History Notes", "45", "410-411"),
    article(
        "statins", "Statins and cataract in older adults", "Ann Gorse; Bo Hult", 2015, "Eye Medicine", "31", "200-209"
    ),
    article("statinsletter", "Statins and cataract in older adults", "Ann Gorse", 2015, "Eye Medicine", "31", "877"),
    article("thyroid", "Hyperthyroidism and bone density in elderly women", "Ida Noll", 2003, "Gland Notes"),
    article("supervised", "Supervised learning of morphological paradigms", "Per Sand", 2013, "Word Notes"),
    article("diabetes", "Quality of life in adolescents with type 1 diabetes", "Ola Berg", 2008, "Gland Notes"),
    article("coral", "Coral bleaching thresholds", "Yan Li; Jo Moss", 2017, "Science Reports", "7", issue="1"),
    article("pressure", "Hypertension", "Wei Zhang", 2015, "Clinical Handbook", release_type="chapter"),
    plain("data", "Thermal tolerance of reef fish larvae", "Ann Lo", 2010, release_type="dataset"),
    article("bees", "Bee decline in orchards", "Al Pope", 2010, "Farm Notes", "12", "15-19", issue="1"),
    article("dust", "Maps of dust emission", "Dan Schleg", 1998, "The Astrophysical Journal", "500", "525-553"),
    article(
        "academy",
        "Folding pathways",
        "Eva Kim",
        1999,
        "Proceedings of the Academy of Sciences of the Netherlands",
        "96",
        "4412",
    ),
    article("boson", "Observation of a boson", "Sara Chatr; Vik Khach", 2012, "Physics Notes B", "716", "30-61"),
    plain("spaced", doi="10.5555/j.biocon.2011.04.012"),
    plain("parentbook", "Vision 2014", "", doi="10.5555/978-3-319-10590-1", release_type="book"),
    plain(
        "chapter53",
        "Visualizing networks",
        "Max Zeil",
        2014,
        doi="10.5555/978-3-319-10590-1_53",
        release_type="chapter",
    ),
    plain("attention", "Attention without recurrence", "Ash Vas", 2017, ids={"arxiv": "1706.03762v1"}),
    {"ident": "mergedaway", "state": "redirect", "redirect": "mergedtwice"},
    {"ident": "mergedtwice", "state": "redirect", "redirect": "ferns"},
]

# Work, title, author, year and ISBN of an Open Library edition.
BOOKS = [
    ("OL1W", "Tides of the Inner Sea", "Peter Orlen", 1998, None),
    ("OL2W", "Clay Studies", "Vic Pott", 1981, "9780306406157"),
    ("OL3W", "Knots", "Al Ash", 1944, "n/a"),
    ("OL4W", "Nets", "Bo Ash", 1950, "n/a"),
    ("OL5W", "The ledger", "Rex Roan", 1985, None),
    ("OL6W", "A grammar of wind", "Ria Stoll", 2003, "1861972717"),
    ("OL8W", "Democracy", "Ann Dahl", 1989, None),
    *((f"OL{100 + copy}W", "A Theory of Justice", "John Rawl", 1971 + copy, None) for copy in range(25)),
    ("OL7W", "Organic Chemistry", "William Brown", 1995, None),
]

CAPTURES = ["http://bio.example.org/tools/create"]

MOSS = {"contrib_raw_names": ["Imre"], "container_name": "Open Rep", "volume": "9", "pages": "1-12", "year": 2019}
STATLANG = "Stat Core Team (2014). Statlang: an environment for computing. http://statlang.example.org/"

CASES = [
    # Wrong links.
    Case("book, not its review", "Orlen, P. Tides of the Inner Sea. Harbour Press, 1998.", "OL1W"),
    Case(
        "book with no publisher, not its review",
        {"title": "Tides of the Inner Sea", "contrib_raw_names": ["P. Orlen"], "year": 1998},
        "OL1W",
    ),
    Case("review listed under the book's author", "Kemp, I. (1987). The Salt Roads of Europe. Leeds: Moor Press."),
    Case("the review itself", "Vask M. Tides of the Inner Sea. J Marit Hist 1999;12:101-2.", "review"),
    Case(
        "original, not the follow-ups",
        "Amrel T, Bosk R, Cale E. Screening and late mortality. Ann Clin Rev. 2017;67(7):449-55.",
        "original",
    ),
    Case(
        "the erratum itself",
        "Amrel T, Bosk R, Cale E. Erratum: Screening and late mortality. Ann Clin Rev. 2017;67:990.",
        "erratum",
    ),
    Case("a reply that the catalog lacks", "Amrel T. Reply to: Screening and late mortality. Lancet Notes 2017."),
    Case(
        "sibling in another venue",
        "Wend B, Jaro P. Building a culture of safety in rural clinics. Eff Pract. 2007;3:270-6.",
    ),
    Case(
        "sibling of the same year",
        {"title": "Building a culture of safety in rural clinics", "contrib_raw_names": ["Wend"], "year": 2014},
    ),
    Case(
        "one word exchanged in a long title",
        "Wang L. Long term effects of dietary restriction on hepatic gene expression in rats. 2012.",
    ),
    Case(
        "numbered part", "Rell S. Simulations of merging droplets. III. Jets. Fluid Lett. 45, 1077 (2003).", "partthree"
    ),
    Case(
        "numbered part with no place",
        {"title": "Simulations of merging droplets II: model", "contrib_raw_names": ["Rell"], "year": 2002},
    ),
    Case("sequel of an unnumbered paper", "Holm U. Waves on stratified shores. II. Experiments. Coastal Notes (1991)."),
    Case("spurious page 1", MOSS | {"title": "Moss growth on basalt"}, "moss"),
    Case("spurious page 1 and no title", MOSS, "moss"),
    Case("two items on one page", "Phys. Notes D 10, 1669 (1974)", expect={"match_reason": "ambiguous"}),
    Case("one of two items on a page", "Elm, Phys. Notes D 10, 1669 (1974)", "elmerratum"),
    Case("volume and page of another year", "Bray P., Nuovo Giorn. A50, 393 (1967)"),
    Case(
        "identifier against journal data",
        "Dray S, Star Notes 372, 1227 (2006), astro-ph/0600001",
        "dray",
        "holt",
        {"match_conflict": "arxiv:astro-ph/0600001 identifierconflict"},
    ),
    Case(
        "DOI of another work",
        STATLANG + " doi:10.5555/978-3-540",
        "http://statlang.example.org/",
        "http://statlang.example.org/",
        {"match_conflict": "doi:10.5555/978-3-540 contradicted"},
    ),
    Case(
        "DOI of the issue",
        "Noor K. Zinc in trout. Env Tox 17(12):2405. doi:10.5555/etx.v17:12",
        "noor",
        expect={"match_conflict": "doi:10.5555/etx.v17:12 containerdoi"},
    ),
    Case(
        "placeholder DOI",
        {"doi": "10.5555/dead.0001", "title": "Ferns of the upper valley", "contrib_raw_names": ["Tarn"], "year": 2004},
        "ferns",
    ),
    Case("placeholder DOI alone", {"doi": "10.5555/dead.0001"}, expect={"match_reason": "placeholder"}),
    Case(
        "cited before it was written",
        {"title": "Chain folding", "contrib_raw_names": ["Pell"]},
        cited_in=1988,
        expect={"match_reason": "citedbefore"},
    ),
    Case(
        "DOI cited before it was written",
        {"doi": "10.5555/fold.1"},
        "folding",
        cited_in=1988,
        expect={"match_conflict": "citedbefore"},
    ),
    Case("in press", "Sarb N. Tidal locking of young planets. Star Notes, in press.", "inpress", cited_in=2020),
    Case("generic title", {"title": "Table of Contents", "year": 2016}),
    Case("generic title with its place", "Quill, M. (2011). Editorial. Plant Notes, 15(1), 1-2.", "editorial"),
    Case("same title, other book", "Lund, A. Complex Analysis. 1979.", "lund"),
    Case("same title and surname, other author", "Brown, T. Organic Chemistry. Leeds: Moor Press, 1995."),
    Case("preprint, not the published text", "Kolb M. Lattice sieving, full version. ePrint 2019/101.", "eprint"),
    Case("brief review under the book's author", "Ebbe N (1991) The copper coast traders. Methuen, London"),
    Case(
        "letter with one page",
        "Gorse A, Hult B. Statins and cataract in older adults. Eye Med. 2015;31:200-9.",
        "statins",
    ),
    Case("opposite prefix", "Noll I. Hypothyroidism and bone density in elderly women. 2003."),
    Case("added prefix", "Sand P. Unsupervised learning of morphological paradigms. 2013."),
    Case("another number", "Berg O. Quality of life in adolescents with type 2 diabetes. 2008."),
    Case("namesake in a huge volume", "Li, Y., Tan, Q. & Roy, P. Sci. Rep. 7, 1-10 (2017)."),
    Case("namesake's one-word title", "Zhang Y, Liu Q. Hypertension. Lancet. 2015;386:801."),
    Case("article, not its dataset", "Lo A (2010) Thermal tolerance of reef fish larvae. Coral Reefs 29:10-19"),
    Case("same page of another issue", "Pope A. Soil compaction under heavy machines. Farm Notes. 2010;12(4):15-22."),
    Case("title that only begins like a book's", "Dahl, A. Democracy, capitalism and the state. Moor Press, 1989."),
    Case(
        "ISBN of another book",
        {"title": "Marine diesel engines", "contrib_raw_names": ["Calder"], "isbn": "0306406152"},
    ),
    Case(
        "bare number that nothing confirms", "Lot 1706.03762 of the inventory", expect={"match_reason": "unconfirmed"}
    ),
    # Missed links and mangled identifiers.
    Case("DOI broken across lines", "doi:10.5555/proc.2010.\n002 PMID: 1000001", "proc002"),
    Case("DOI broken at its hyphen", "10.5555/annrev-fin-010421-\n085556", "annrev"),
    Case(
        "DOI with a URL tail",
        "https://pub.example.org/doi/10.5555/tpx.121/abstract",
        "tpx",
        "https://pub.example.org/doi/10.5555/tpx.121/abstract",
    ),
    Case("DOI with markup", "10.5555/tpx.121</ref>", "tpx"),
    Case("DOI in brackets", "(doi:10.5555/tpx.121).", "tpx"),
    Case("DOI field with junk", {"doi": " https://doi.org/10.5555/TPX.121. "}, "tpx"),
    Case("DOI in an escaped URL", {"url": "https://doi.org/10.5555%2Ftpx.121"}, "tpx"),
    Case("DOI with brackets of its own", "(10.5555/0370-2693(80)90268-3)", "bracket"),
    Case("DOI that ends in a bracket", "See 10.5555/2015.2513(00).", "closing"),
    Case("SICI DOI", f"doi:{SICI}.", "sici"),
    Case("bare old arXiv id", "Q. Tamm, hep-ph/9501001.", "tamm"),
    Case("old arXiv id of a closed archive", "atom-ph/9600001", "atom"),
    Case("arXiv id means the latest version", "https://arxiv.org/pdf/2202.01037.pdf", "lastversion", "firstversion"),
    Case("arXiv DOI", {"doi": "10.48550/arXiv.2202.01037"}, "lastversion", "firstversion"),
    Case("PMID in a URL", {"url": "https://pubmed.ncbi.nlm.nih.gov/7654321/"}, "pubmed"),
    Case("PMCID in a string", "Free text at PMCID: PMC246810.", "pubmed"),
    Case("ISBN-10 against ISBN-13", "ISBN 0-306-40615-2", "OL2W"),
    Case(
        "chapter with its book's ISBN",
        "Roth E. Kiln design in the north. In: Clay Studies, 1981, pp. 10-30. ISBN 0-306-40615-2",
        "kiln",
        "OL2W",
    ),
    Case(
        "another chapter with that ISBN",
        {"title": "Glazes of the river towns", "contrib_raw_names": ["Seth"], "isbn": "0306406152"},
        "glaze",
    ),
    Case("invalid ISBN", {"isbn": "n/a"}),
    Case("ISBN with a wrong check digit", {"isbn": "0-306-40615-3"}),
    Case("book that is a release too, by DOI", {"doi": "10.5555/wind"}, "bothbook OL6W"),
    Case(
        "book that is a release too, by title",
        "Stoll, R. (2010). A Grammar of Wind. Moor Press.",
        "bothbook OL6W",
    ),
    Case("edition that is no release", "Stoll, R. (2010). A Grammar of Wind, 2nd edn. Moor Press.", "OL6W"),
    Case(
        "two works in one string",
        "[19] Alm J, Nucl Tr 53 (2006) 270, doi:10.5555/nt.53.270; Ost S, Instr Meth A506 (2003) 250.",
        "alm ost",
    ),
    Case(
        "lettered works in one string",
        "(a) Alm, J. Nucl. Tr. 2006, 53, 270. (b) Hagel, J.; Krug, W. J. Chem. Stud. 1980, 72, 4286.",
        "alm hagel",
    ),
    Case(
        "two whole citations in a row",
        "Tarn G (2004) Ferns of the upper valley. Plant Notes 8:14-20. See also Gran F (1994) Orbits of binaries. Astr Rev 282:269-276.",
        "ferns gran",
    ),
    Case("erratum by ibid", "Elm J, Phys. Notes D 9, 1444 (1974); ibid. 10, 1669(E) (1974).", "elm"),
    Case("second work by ibid", "Elm J, Phys. Notes D 9, 1444 (1974); ibid. 11, 212 (1975).", "elm elmlater"),
    Case("lone ibid", "Ibid., p. 12."),
    Case("page range at a line break", "Gran F, Astr Rev 282,269-\n276 (1994)", "gran"),
    Case(
        "book title as the container",
        {"container_name": "The Ledger: What Towns Owe", "contrib_raw_names": ["R Roan"], "year": 2000},
        "OL5W",
    ),
    Case("no title, glued suffix", "J. Hagel and W. Krug, J. Chem. Stud. 72, 4286 (1980).JCSTA60000-0000", "hagel"),
    Case(
        "no author and no title",
        {"container_name": "J Chem Stud", "volume": "72", "pages": "4286", "year": 1980},
        "hagel",
    ),
    Case("article number", "J. Sadu, Phys. Notes C 90, 061304 (2014).", "numbered"),
    Case(
        "URL with trailing punctuation",
        "http://statlang.example.org/:",
        "http://statlang.example.org/",
        "http://statlang.example.org/",
    ),
    Case(
        "URL broken by a space", "(http://bio.example.org/ tools/create, last accessed 2013)", CAPTURES[0], CAPTURES[0]
    ),
    Case("merged-away ident", {"target_release_id": "mergedaway"}, "ferns", expect={"match_reason": "targetid"}),
    Case("journal as an acronym", "Schleg, D. J. 1998, ApJ, 500, 525", "dust"),
    Case("journal cut short", "Kim E. Proc. Acad. Sci. 96, 4412 (1999).", "academy"),
    Case("group as the author", "CMX Collaboration, Phys. Notes B 716 (2012) 30", "boson"),
    Case(
        "works joined by and", "J. Alm, Nucl. Tr. 53, 270 (2006) and S. Ost, Instr. Meth. A 506, 250 (2003).", "alm ost"
    ),
    Case("second paper without its journal", "J. Elm, Phys. Notes D 9, 1444 (1974); 11, 212 (1975).", "elm elmlater"),
    Case("erratum in brackets", "J. Elm, Phys. Notes D 9, 1444 (1974) [Erratum-ibid. D 10, 1669 (1974)].", "elm"),
    Case("DOI with spaces", "doi: 10.5555/j. biocon. 2011. 04. 012", "spaced"),
    Case("DOI hyphenated at a line end", "doi:10.5555/j.bio-\ncon.2011.04.012", "spaced"),
    Case("DOI that lost its underscore", "https://doi.org/10.5555/978-3-319-10590-1 53", "chapter53"),
    Case(
        "bare arXiv id",
        "A. Vas, Attention without recurrence, [1706.03762].",
        "attention",
        expect={"match_reason": "arxiv"},
    ),
    Case("classic that is many works", "See generally John Rawl, A Theory of Justice (1971).", "OL100W", "OL101W"),
    # Seen in real data.
    Case(
        "record titled like its journal",
        "Aker, D. (1994). The worth of quality. Journal of Market Studies, 31(2), 190-201.",
    ),
    Case("online-first year", "Sufan A., Rev. Money 22, 1057 (2009).", "online"),
    Case(
        "footnote in the record's title",
        {"title": "Layoffs and their consequences", "contrib_raw_names": ["Vole"], "year": 1998},
        "footnote",
    ),
    Case(
        "running head as the subtitle",
        "Birk, J. (2017). Boundary work of headquarters executives in large firms. Firm Studies.",
        "runninghead",
    ),
    Case(
        "one-word title with its subtitle",
        "R. Tam and L. Ek. Pixie: A Tiny Scheduler for Sensor Networks. 2011.",
        "oneword",
    ),
    Case("one-word title without its subtitle", "R. Tam and L. Ek. Pixie. Systems Letters, 2011.", "oneword"),
    Case(
        "one work, two DOIs",
        "Moses, L. (1979). Early steps toward an energy census. Census Review 33(3), 97-101.",
        "publisher",
        "archive",
    ),
    Case(
        "markup and glue",
        "R&#250;ben Gouv&ecirc;a. <i>Endo-\nscopic</i> repair of the airway.Eur Respir J1995b;8:1030−4",
        "ruben",
    ),
    Case(
        "typos", {"title": "Endoscopc repair of teh airway", "contrib_raw_names": ["Gouvea R"], "year": 1995}, "ruben"
    ),
    Case("Chinese", "王小明, 李华. 长江流域水稻产量的气候因素[J]. 农业学报, 2009.", "chinese"),
    Case("Cyrillic", "Кузьмина Е. Генетика популяций северного оленя // Генетика. 2014.", "cyrillic"),
    Case("transliterated", "Kuz'mina E. Genetika populyatsiy severnogo olenya. Genetika, 2014, 50, 214.", "cyrillic"),
    Case(
        "translated title is no contradiction",
        {"doi": "10.5555/boden.7.55", "title": "Bodenabtrag im Gebirge", "contrib_raw_names": ["Keller"]},
        "translated",
        expect={"match_reason": "doi"},
    ),
    Case(
        "sparse reference is no contradiction",
        "Available online at https://doi.org/10.5555/boden.7.55 (accessed 3 May 2020)",
        "translated",
        expect={"match_reason": "doi"},
    ),
    Case(
        "DOI that the catalog lacks",
        {"doi": "10.5555/gone", "title": "Ferns of the upper valley", "contrib_raw_names": ["Tarn"], "year": 2004},
        "ferns",
        expect={"match_conflict": "doi:10.5555/gone identifiernotfound"},
    ),
]
