"""The names of what dumps are shipped with, and of what file managers add. A folder's name ends in `/`."""

import re

_NOTES = r"readme|licen[cs]e|manifest|(?:md5|sha[0-9]+)sums?"
_BESIDE_THE_DATA = (
    # `README_v2.md` and `LICENSE-CC0`, but not `License_plates.tei.xml`.
    rf"(?:{_NOTES})(?:[-_ ][^./]*)?(?:\.(?:txt|md|rst|html?|pdf|asc))?"
    r"|manifest\.json|.*\.(?:md5|sha1|sha256|sha512|crc)|thumbs\.db|desktop\.ini|~\$.*|_success|_(?:common_)?metadata"
    r"|__macosx/|lost\+found/|\.git/"
)


def why_not_data(name: str, of_the_source: str, any_hidden: bool = True) -> str:
    """Why a file or folder of this name is skipped, if it is. `of_the_source` is a pattern for further names."""
    if re.fullmatch(f"(?is){_BESIDE_THE_DATA}|{of_the_source}", name):
        return "by its name, it comes with the data and is no part of it"
    return f"its name begins with {name[0]!r}" if any_hidden and name.startswith((".", "_")) else ""
