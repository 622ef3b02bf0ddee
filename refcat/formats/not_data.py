"""The names of what dumps are shipped with, and of what file managers add. A folder's name ends in `/`."""

import re

_NOTES = r"readme|licen[cs]e|manifest|(?:md5|sha[0-9]+)sums?"
_BESIDE_THE_DATA = (
    # `README_v2.md` and `LICENSE-CC0`, but not `License_plates.tei.xml`.
    rf"(?:{_NOTES})(?:[-_ ][^./]*)?(?:\.(?:txt|md|rst|html?|pdf|asc))?"
    r"|manifest\.json|.*\.(?:md5|sha1|sha256|sha512|crc)|thumbs\.db|desktop\.ini|~\$.*|_success|_(?:common_)?metadata"
    # Crossref's data folder holds the script `a.py`. The rest is what torrent clients and `wget` leave behind.
    r"|.*\.(?:py|ipynb|sh|torrent)|index\.html?(?:\?.*)?|robots\.txt|wget-log(?:\.[0-9]+)?|nohup\.out"
    r"|__macosx/|lost\+found/|\.git/"
)
# A paper's file may be named for its title: `_Why.tei.xml`, `.NET_in_schools.tei.xml`. `._a.tei.xml` is macOS's.
_DATA_ALL_THE_SAME = re.compile(
    r"(?is)_(?!(?:manifest|metadata)\.json$)"
    r".*\.(?:n?xml|tei|jats|jsonl?|ndjson|[ct]sv|cdxj?|parquet|t?gz|tar|zst|bz2|xz|zip)"
    r"|\.[^_#].*\.tei\.xml"
)


def why_not_data(name: str, of_the_source: str, folder: str = "", any_hidden: bool = True) -> str:
    """Why a file or folder of this name is skipped, if it is.

    `of_the_source` is a pattern for further names, alone or after that of their `folder`.
    """
    pattern = f"(?is){_BESIDE_THE_DATA}|{of_the_source}"
    if re.fullmatch(pattern, name) or re.fullmatch(f"(?is){of_the_source}", f"{folder}/{name}"):
        return "by its name, it comes with the data and is no part of it"
    is_hidden = any_hidden and name.startswith((".", "_")) and not _DATA_ALL_THE_SAME.fullmatch(name)
    return f"its name begins with {name[0]!r}" if is_hidden else ""
