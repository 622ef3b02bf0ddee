"""Takes passwords and tokens out of text that is about to be logged, mailed or shown on a page."""

import re
from collections.abc import Iterable

# The user and password of a URL, also of one that lost its scheme or, as a path, a slash: `https:/me:secret@host`.
_USER = re.compile(r"""(?i)(\b[a-z][\w+.-]*:/+)[^\s/?#]*@|(\b[a-z][\w+.-]*:/+)?[^\s/:@'"(\[<]+:(?!/)\S*@(?=[\w\[$])""")
# A URL's query, or what looks like one after a mere path. A glob's `?` and a question's stay.
_QUERY = re.compile(r"""(://[^\s?#]*)[?#]\S*?(?=[:,.)\]'"]*(?:\s|$))|\?[\w.-]+=\S*?(?=[:,.)\]'"]*(?:\s|$))""")
# In a setting's value, whose end is known: the user and password, the query, and a query after a mere path.
_SECRET_PARTS = (r"://([^/]*:.*@)", r"^\W*([^/:\s]+:[^/\s][^/]*@)", r"://[^?#]*([?#].+)", r"(\?[\w.-]+=.+)")

_known: set[str] = set()


def learn_secrets(values: Iterable[str]) -> None:
    """Note the secrets of these settings, for those that no pattern can tell from prose: a password with a space."""
    for value in values:
        parts = (part for pattern in _SECRET_PARTS for part in re.findall(pattern, value))
        spaced = [part for part in parts if re.search(r"\s", part)]
        _known.update(spaced, (repr(part)[1:-1] for part in spaced))


def redact(text: str) -> str:
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, "")
    return _QUERY.sub(r"\1", _USER.sub(r"\1\2", text))
