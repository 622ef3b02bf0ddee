"""report.html: a snapshot's statistics as one self-contained page."""

import math
import re
import shlex
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from refcat.engine.progress import byte_size
from refcat.publish.report import wording
from refcat.publish.report.charts import year_chart
from refcat.publish.report.match_rates import FEWEST_FOR_A_RATE
from refcat.publish.report.tally import EXACT_REASONS
from refcat.settings import option
from refcat.verify.reasons import SENTENCES

# It has its own style, since the old report may be from an earlier release.
_OLD_NOTICE = (
    b'<div id="old-report" style="position: sticky; top: 0; margin-bottom: 1rem; padding: .6rem 1rem; '
    b'border-radius: 8px; background: #f7dfb0; color: #1d232a">This is a copy of an <b>old report</b>. '
    b'<a href="report.html">Go to the report of the snapshot that followed it.</a></div>'
)


def render_report(
    stats: dict[str, Any], manifest: dict[str, Any], data_dir: Path, previous_report: str | None = None
) -> str:
    """Render the page.

    `data_dir` is absolute, so that the commands shown work anywhere. `previous_report` is the path of a copy in the
    same snapshot.
    """
    import jinja2  # here, since every worker imports this module and none renders

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"n": "{:,}".format, "of": share, "short": short, "size": byte_size, "duration": duration}
    templates.globals |= {
        **{
            helper.__name__: helper
            for helper in (address, identifier, margin, option, refs_in_command, wording.counted)
        },
        **{"wording": wording, "sentences": SENTENCES},
        **{"exact_reasons": EXACT_REASONS, "fewest_for_a_rate": FEWEST_FOR_A_RATE},
    }
    return templates.get_template("page.html").render(
        stats,
        manifest=manifest,
        data_dir=data_dir,
        previous_report=previous_report,
        created=datetime.fromisoformat(manifest["created"]),
        years=year_chart(stats["citations_by_year"]),
    )


def as_previous_report(report: bytes) -> bytes:
    """A report as the next snapshot keeps it: marked as old, and without the link to its own predecessor.

    No relative link to the original would work both from `current/` and from `snapshots/NAME/`.
    """
    unlinked = re.sub(rb'<p id="previous-report">.*</p>', b"", report)
    return unlinked.replace(b"<title>", b"<title>Old report: ", 1).replace(b"<body>", b"<body>" + _OLD_NOTICE, 1)


def share(part: int, whole: int) -> str:
    """A percentage that is never rounded to 0% or 100%."""
    if not whole:
        return "–"
    if part in (0, whole):
        return f"{part / whole:.0%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text := f"{part / whole:.1%}", text)


def margin(right: int, tried: int) -> str:
    """Wilson's 95% interval."""
    z, rate = 1.96, right / tried
    middle = rate + z * z / (2 * tried)
    spread = z * math.sqrt(rate * (1 - rate) / tried + z * z / (4 * tried * tried))
    return " to ".join(f"{abs(middle + side * spread) / (1 + z * z / tried):.1%}" for side in (-1, 1))


def short(count: int) -> str:
    unit, letter = next(pair for pair in ((10**9, "B"), (10**6, "M"), (1000, "k"), (1, "")) if pair[0] <= max(count, 1))
    return f"{count / unit:g}{letter}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def identifier(entry: dict[str, Any]) -> str:
    """The identifier to show for a cited or citing work, which the look-up commands accept."""
    return next(filter(None, map(entry.get, ("doi", "url", "release", "cited", "citing"))))


def refs_in_command(entry: dict[str, Any], data_dir: Path, snapshot: str) -> str:
    """It names the work by an ident, since different works can share a DOI."""
    options = ("--limit", "0", "--data-dir", str(data_dir), "--snapshot", snapshot)
    return shlex.join(("refcat", "refs-in", entry.get("release") or entry["cited"], *options))


def address(cited: dict[str, Any]) -> str | None:
    """A link for a cited work. Cited URLs are untrusted, so they are shown but never linked."""
    if doi := cited.get("doi"):
        return f"https://doi.org/{quote(doi)}"
    if cited.get("cited", "").startswith("OL"):
        return f"https://openlibrary.org/{'books' if cited['cited'].endswith('M') else 'works'}/{quote(cited['cited'])}"
    return None
