"""The numbers of the matching policy. The weights by which accepted records compete are in `rules/choice.py`."""

# Scores of titles, from 0 to 100.
TITLE_ALIKE = 90  # the same but for typos, or for one short word
TITLE_REORDERED = 85
TITLE_REWORDED = 80
TITLE_RESEMBLES = 75
TITLE_DIFFERS = 60  # below this
WORD_MISTYPED = 77

# Sizes of titles.
DISTINCT_TITLE_WORDS = 3  # many works share a shorter title
LONG_TITLE_WORDS = 4
UNMISTAKABLE_TITLE_WORDS = 5
DISTINCT_TITLE_LETTERS = 30  # a main title of this length needs no subtitle to tell it from others
SCORED_TITLE_LETTERS = 10  # allowing for a typo, a shorter title would be found in almost any string
TRUNCATED_TITLE_LETTERS = 70  # a cited title this long that is the start of the record's was cut off
REWORDED_WORDS = 2

# Names and journals.
SURNAME_ALIKE = 80
NAMES_ALIKE = 85
NAME_WORDS_SHARED = 0.5
JOURNAL_ALIKE = 85

# Years.
FIRST_YEAR = 1900  # a volume number this high is a year
MAX_LEAD_YEARS = 2  # a work may be cited while it is in press
FAR_YEARS = 3  # online-first publication can't explain a larger gap
REPRINT_YEARS = 10  # a book cited with a later year than this is another edition
VERSION_YEARS = 2  # between a preprint and its article
SAME_TEAM_VERSION_YEARS = 5

# Volumes and pages.
MAX_BOOK_VOLUMES = 30  # a higher volume is that of a series
BRIEF_PAGES = 3  # the usual maximum for a letter or a book review
LONG_PAGES = 5
ARTICLE_NUMBER = 10_000  # a page this high is an article number, which is unique in its volume
HIGH_PAGE = 100  # a number this high is not an issue, and a volume is unlikely to have that page twice
