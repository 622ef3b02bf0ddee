"""report.html: a snapshot's statistics as one self-contained page."""

import math
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from refcat.report.charts import year_chart
from refcat.report.tally import EXACT_REASONS
from refcat.verify.reasons import SENTENCES


def render_report(stats: dict[str, Any], manifest: dict[str, Any]) -> str:
    import jinja2  # here, since every worker imports this module and none renders

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"n": "{:,}".format, "of": share, "short": short, "size": size, "duration": duration}
    templates.globals |= {"address": address, "margin": margin, "exact_reasons": EXACT_REASONS, "sentences": SENTENCES}
    return templates.get_template("page.html").render(
        stats,
        manifest=manifest,
        created=datetime.fromisoformat(manifest["created"]),
        years=year_chart(stats["citations_by_year"]),
    )


def share(part: int, whole: int) -> str:
    """Never 0% or 100% for what is only nearly so."""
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


def size(count: int) -> str:
    unit, name = next(
        pair for pair in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if pair[0] <= max(count, 1e3)
    )
    return f"{count / unit:.{1 if count < 10 * unit else 0}f} {name}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def address(cited: dict[str, Any]) -> str | None:
    """Where a reader can look a cited thing up. A cited URL is a stranger's, so it is shown but never linked."""
    if doi := cited.get("doi"):
        return f"https://doi.org/{quote(doi)}"
    if cited["cited"].startswith("OL"):
        return f"https://openlibrary.org/{'books' if cited['cited'].endswith('M') else 'works'}/{quote(cited['cited'])}"
    return None
