"""Releases that are reused from month to month are those of a catalog that is built from nothing."""

import random
from pathlib import Path

from refcat.catalog.addresses import NORMAL
from refcat.catalog.tables import DISOWNED
from refcat.engine.storage import total_rows
from tests.catalog.world import catalog, paper

PAPERS = 200
WORDS = "tidal mixing sediment estuary basalt moss growth household debt reform glacier retreat signal noise".split()


def described(number, source, **changes):
    title = " ".join(random.Random(number).sample(WORDS, 6))
    ident = {"crossref": f"doi:10.5555/{number}", "openalex": f"openalex:W{number}", "pubmed": f"pmid:{number}"}[source]
    own = paper(ident, title, f"Tova Vask{'abcdefghij'[number % 10]}", f"{number} 1 1-9", doi=f"10.5555/{number}")
    return own | changes


def changes(chance, month):
    """A few of each kind of change to a release. The same releases change again and again."""
    corrected, deleted, joined, moved, disputed, rival = chance.sample(range(1, 16), 6)
    new = PAPERS + month
    return [
        ("crossref", [described(corrected, "crossref", issue=str(month + 1)), described(new, "crossref")]),
        (
            "openalex",
            [
                {"ident": f"openalex:W{deleted}", "deleted": True},
                described(moved, "openalex", doi=f"10.5555/{disputed}"),
                described(new, "openalex"),
            ],
        ),
        # The second record joins no release, but takes an identifier from one.
        ("pubmed", [described(joined, "pubmed"), described(new + PAPERS, "pubmed", ident=f"pmid:{900 + rival}")]),
    ]


def test_reused_releases_are_those_of_a_fresh_catalog(runner):
    def reused(corrections=()):
        monthly, works = catalog(runner, files, 1000, corrections)
        fresh, wanted = catalog(lambda stage, rows: runner(f"{stage}-{len(built)}", rows), files, 1000, corrections)
        built.append(monthly)
        assert works == wanted and total_rows(monthly[DISOWNED]) == total_rows(fresh[DISOWNED])
        count = monthly.notes["merging"].pop("reused", 0)
        assert (monthly.counts, monthly.notes["merging"]) == (fresh.counts, fresh.notes["merging"])
        return count

    chance, built = random.Random(1), []
    files = [
        ("crossref", [described(number, "crossref") for number in range(1, PAPERS)]),
        ("openalex", [described(number, "openalex", pmid=str(900 + number)) for number in range(1, PAPERS)]),
    ]
    # Whether a chunk has any ISBN must not show in its other releases.
    files[0][1][100] |= {"isbns": ["9780306406157"]}
    assert reused() == 0
    for month in range(2):
        files += changes(chance, month)
        assert PAPERS - 16 <= reused() < PAPERS - 4
    assert built[-1].notes["merging"]["disputed"] >= 2
    assert reused([("split", "doi:10.5555/50", "openalex:W50")]) >= PAPERS - 17

    # Once many have changed, all are merged anew, and those are reused from then on.
    files.append(("crossref", [described(number, "crossref", issue="7") for number in range(100, 170)]))
    assert reused() == 0
    files.append(("crossref", [described(180, "crossref", issue="8")]))
    assert reused() >= PAPERS - 10

    [damaged] = [Path(part.path) for part in built[-1][NORMAL] if "Merge" in part.path and part.rows > 100]
    damaged.write_bytes(damaged.read_bytes()[::-1])
    files.append(("crossref", [described(181, "crossref", issue="8")]))
    assert reused() == 0
