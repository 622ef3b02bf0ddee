"""Classifies titles (generic, placeholder, notice) and derives the forms in which they are compared."""

import polars as pl

from refcat.normalize.numbers import CENTURY
from refcat.normalize.text import GAP, STOP, evaluate_where, letters, mend, view

_GENERIC = (
    "(?:(?:an?|the|general|guest|presidents?|editors?|editorial|special issue|authors?|"
    "subject|volume|cumulative|book|new|recent|"
    "brief|concluding|closing|opening|annual|front|back|inside|issue|table of|list of|call for|letters? to the|"
    "from the|about the|notes? (?:on|to|for)|instructions? (?:to|for)|information for|in this|and|to|of|for|[0-9]+) )*"
    "(?:editorials?|introduction|preface|foreword|contents?|index|indexes|indices|reviews?|comments?|commentary|"
    "discussion|reply|response|rejoinder|erratum|errata|corrigendum|corrections?|letters?|correspondence|"
    "conclusions?|remarks|summary|abstracts?|references|bibliography|acknowledge?ments?|announcements?|news|notes?|"
    "obituary|obituaries|in memoriam|matter|cover|masthead|board|editors?|authors?|contributors|papers|issue|"
    "appendix|untitled|title page|copyright|ibid|ibidem|idem|op cit|overview|information|books received|calendar|"
    "advertisements?|reviewers|referees|frontmatter|backmatter|keynote|report|oup accepted manuscript|case reports?|"
    "message|einleitung|vorwort|inhalt|inhaltsverzeichnis|literatur|zusammenfassung|buchbesprechungen|avant propos|"
    "comptes rendus|introduccion|presentacion|introducao|apresentacao|introduzione|vvedenie|predislovie|qian yan)"
    "(?: (?:to|of|for|and|vol|volume|volumes|issue|[0-9]+))*"
)
_NOTICE = (
    "erratum|errata|corrigendum|corrigenda|addendum|retraction (?:of|note)|comments? (?:on|to)|"
    "a comment|reply|rejoinder|response to (?:the )?(?:comments?|letter)|discussion of|commentary on|book reviews?|"
    "replication data|supplementary (?:material|data)|faculty (?:of 1000|opinions)|"
    "retraction notice|notice of retraction|expression of concern|(?:author|publisher) correction|author response|"
    "decision letter|cover (?:picture|feature)|(?:inside|back|front) cover|frontispiece|[a-z]*titelbild"
)
_NOTICE_ALONE = (
    r"[.$-](?:a |some |further )?(?:corrections?|comments?|response|discussion|commentary|retraction)[.-]|\.re-"
)
_NOTICE_OPENING = r"[.-]correction (?:to|for)[ .-]"
NOTICE = f"{GAP}(?:{_NOTICE}){GAP}|{_NOTICE_ALONE}|{_NOTICE_OPENING}"
_STATUS = "(?:retracted|withdrawn)(?: article| chapter| paper)?"
_PLACEHOLDER = r"^ (?:deleted|defunct|dummy|test|invalid|inactive|withdrawn) doi |^ doi (?:deleted|not in use)"
# Parsers leave names or a venue in a title field: `J. Yu. Title`, `Yu (1994) Title`, `Title. 27th Int`, `Title, Proc`.
YEAR = "(?:19|20)[0-9]{2}"
_VENUE = (
    "proc|proceedings|conf|conference|int|intl|journal|trans|acm|ieee|tech(?:nical)?.rep(?:ort)?|to appear"
    f"|to be published|demo|demonstration|{YEAR}|[0-9]+ (?:st|nd|rd|th)|[a-z]{{3,8}}[ .](?:{YEAR}|[089][0-9])"
)
_STRAY_VENUE = (
    rf"(?:(?:[.,](?:in[ .-])?| in-)(?:the )?(?:{_VENUE})[ .,$].*"
    r"| (?:in )?proc[ .].*|(?: proceedings|[.,]in|\.[jcm])\.$)"
)
_STRAY_NAMES = r"^(?:[.,-][a-z0-9]+(?:[ $][a-z0-9]+){0,2})+(\.[a-z0-9]+(?:[ $,-][a-z0-9]+){2})"
_STRAY_INITIAL = r"^.{0,60}[.,][a-z]\."
# From the 12th on, since Xi is a name. OCR reads `ii` as `n`, and `iii` as `m`.
_CENTURIES = "xii|xn xiii|xm xiv xv xvi xvii|xvn xviii|xvm xix xx xxi".split()
_BEFORE_NUMERAL = f"{GAP}(?:{CENTURY}){GAP}(?:[a-z0-9]+{GAP}){{0,2}}"
_AFTER_NUMERAL = f"{GAP}(?:[a-z0-9]+{GAP}){{0,3}}(?:{CENTURY}){GAP}"
_FOOTNOTE = r"(?s)(\p{Ll}{3}[?)”]?)(?:\s*[*☆★†‡]|[0-9]{1,2} ?\p{Lu}\p{Ll}* |<sup>|[0-9]$).*"
# What bibliographic databases and publishers append to a title: `[Spanish]`, `[31 refs]`, `[version 2; ...]`.
_LANGUAGES = (
    "english|french|german|spanish|portuguese|italian|dutch|danish|swedish|norwegian|finnish|polish|czech|slovak|"
    "hungarian|romanian|bulgarian|croatian|serbian|slovene|russian|ukrainian|greek|turkish|hebrew|arabic|persian|"
    "chinese|japanese|korean"
)
_NOTES = (
    rf"(?i)(\S)[\s.]*(?:\[(?:(?:(?:article )?in )?(?:{_LANGUAGES})(?:, \w+)*"
    r"|review|abstract|letter|[0-9]+ refs|see comments?)\]"
    r"|\[(?:version [0-9]+[;\]]|(?:published )?erratum (?:appears )?in|(?:re(?:print|traction)|comment|update) in\b).*"
    r"|\((?:structured|provisional) abstract\))"
)


def without_notes(title: pl.Expr) -> pl.Expr:
    """For a title as given."""
    return view(
        title, mend, r"\[|bstract\)", lambda some: some.str.replace_all(_NOTES, "$1").str.replace_all(_NOTES, "$1")
    )


def is_generic(spaced: pl.Expr) -> pl.Expr:
    return spaced.str.contains(f"^ {_GENERIC} $")


def is_placeholder(spaced: pl.Expr) -> pl.Expr:
    return spaced.str.contains(_PLACEHOLDER)


def is_notice(normal: pl.Expr) -> pl.Expr:
    """An erratum, reply or review, which repeats the title of another work."""
    return normal.str.contains(NOTICE)


def digested(normal: pl.Expr) -> pl.Expr:
    """The title that an abstracting service repeats after its own name, as in `ChemInform Abstract: ...`, or null."""
    of_paper = normal.str.contains(r"^\.(?:extended|poster|demo|short|an) ")
    repeated = pl.when(~of_paper).then(STOP + normal.str.extract(r"^\.[a-z]+ abstract-(.+)"))
    return evaluate_where(normal.str.contains(" abstract-", literal=True), repeated, pl.String)


def without_status(normal: pl.Expr) -> pl.Expr:
    """Without the `RETRACTED:` or `[Withdrawn]` that a publisher added later."""
    opening, closing = rf"^\.{_STATUS}[.-]([a-z0-9])", rf"[.-]{_STATUS}(?:[.-](?:see|in) .*)?\.$"
    return view(
        normal, mend, "retracted|withdrawn", lambda some: some.str.replace(opening, ".$1").str.replace(closing, ".")
    )


def says_retracted(title: pl.Expr) -> pl.Expr:
    """Whether a title, as given, has the label of a retracted paper. `Retraction: ...` is a notice."""
    label = r"(?:retracted|removed)(?:\s(?:article|chapter|paper|book|manuscript|publication))?"
    retracted = label.replace("|removed", "")
    opening = rf"^\W*(?:{label}\s*(?:[:\])–—]|- )|{retracted}\W*$|(?-i:RETRACTED(?: [A-Z]+)?\W+\p{{Lu}}\p{{Ll}}))"
    closing = rf"[(\[]{retracted}(?:[.,;:] ?see\b.*| in\b.*)?[)\]]\W*$|(?::| [-–—]) {retracted}\W*$"
    return title.str.replace_all("<[^<>]*>", "").str.contains(f"(?i){opening}|{closing}").fill_null(False)


def has_stray_text(normal: pl.Expr) -> pl.Expr:
    """Whether a title field seems to hold more of the reference than its title."""
    # As one pattern, they would have too many states for the fast regex engine.
    is_stray = pl.any_horizontal(map(normal.str.contains, (_STRAY_VENUE, _STRAY_NAMES, _STRAY_INITIAL)))
    is_stray &= ~is_notice(normal)  # a notice names another work's authors
    return evaluate_where(normal.str.slice(1).str.contains(r"[.,].| in-| proc(?:eedings)?[ .]"), is_stray)


def without_stray_text(normal: pl.Expr) -> pl.Expr:
    return normal.str.replace(f"([a-z]{{2}} .*?){_STRAY_VENUE}", "$1.").str.replace(_STRAY_NAMES, "$1")


def with_centuries_in_digits(normal: pl.Series) -> pl.Series:
    """Authors write `secolo XVII` and `XIXe siècle` where library catalogs have `secolo 17.` and `19. siècle`."""

    def in_digits(some: pl.Series) -> pl.Series:
        for number, numeral in enumerate(_CENTURIES, 12):
            some = some.str.replace_all(rf"({_BEFORE_NUMERAL})(?:{numeral})e?\b", f"${{1}}{number}")
            some = some.str.replace_all(rf"\b(?:{numeral})e?({_AFTER_NUMERAL})", f"{number}${{1}}")
        return some

    return mend(normal, r"(?-u:\b)x[ivxnm]", lambda some: mend(some, CENTURY, in_digits))


def has_footnote(title: pl.Expr) -> pl.Expr:
    return title.str.contains(_FOOTNOTE)


def without_footnote(title: pl.Expr) -> pl.Expr:
    return title.str.replace(_FOOTNOTE, "$1")


def head(normal: pl.Expr) -> pl.Expr:
    """The title before its subtitle."""
    return normal.str.head(normal.str.find("[a-z0-9]{2}[.-][a-z0-9]").cast(pl.Int64) + 2) + STOP


def comparable(normal: pl.Expr) -> pl.Expr:
    """The title's letters and digits, without the leading article that references often drop."""
    return view(normal.str.strip_prefix(".the ").str.strip_prefix(".a ").str.strip_prefix(".an "), letters)
