"""SURT keys: one spelling for all the URLs of a page, as web archives make it."""

import re
from urllib.parse import quote, unquote

import polars as pl

from refcat.normalize.text import mend, replace_distinct

_PARTS = (
    r"^(?:(?<scheme>https?|ftp)://)?(?:[^/?#]*@)?(?<host>\[[0-9a-f:.]+\]|[^/?#:]+)(?::(?<port>[0-9]+))?"
    r"(?<path>/[^?#]*)?(?:\?(?<query>[^#]*))?(?:#|$)"
)
_DEFAULT_PORTS = ("", "http:80", "https:443", "ftp:21")
_UNUSUAL = r"[^!-$&-~]"  # a percent sign, or something that needs one
_NEEDLESS_ESCAPES = {f"%{code:02x}": chr(code).lower() for code in range(0x21, 0x7F) if chr(code) not in "#%"}
_PATH_SESSION = r"/\((?:[a-z]\([0-9a-z]{24}\))+\)|/\([0-9a-z]{24}\)"
_QUERY_SESSION = r"^(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cf(?:id|token)=.+)$"


def surt(urls: pl.Series) -> pl.Series:
    """`https://www.Example.com/A/?z=1&a=2#x` gives `com,example)/a?a=2&z=1`. Null for what is no web address."""
    parts = urls.str.strip_chars().str.to_lowercase().str.extract_groups(_PARTS).struct.unnest()
    parts = parts.with_columns(
        mend(parts["host"], _UNUSUAL, _punycode),
        mend(mend(parts["path"], _UNUSUAL, _normal_escapes), r"/[/.(]", _plain_path),
        mend(mend(parts["query"], _UNUSUAL, _normal_escapes), "&|sid=|sess|^cf", _sorted_arguments),
    )
    host = pl.col("host").str.strip_chars(".").str.replace(r"^www[0-9]*\.([^.]+\.)", "$1")
    port = pl.col("port").str.strip_chars_start("0")
    default_port = (port == "") | (pl.col("scheme").fill_null("http") + ":" + port).is_in(_DEFAULT_PORTS)
    key = pl.concat_str(
        host.str.split(".").list.reverse().list.join(","),
        pl.when(~default_port).then(":" + port).otherwise(pl.lit("")),
        pl.lit(")/"),
        pl.col("path").fill_null("").str.strip_prefix("/").str.strip_suffix("/"),
        pl.when(pl.col("query") != "").then("?" + pl.col("query")).otherwise(pl.lit("")),
    )
    return parts.select(key.alias("surt")).to_series()


def _punycode(hosts: pl.Series) -> pl.Series:
    return hosts.replace({host: _ascii_host(host) for host in hosts.unique()})


def _ascii_host(host: str) -> str:
    try:
        host = unquote(host).encode("idna").decode().lower()
    except UnicodeError:
        host = unquote(host)
    return re.sub(r"[^\w.-]+", lambda odd: quote(odd[0], safe="").lower(), host, flags=re.ASCII)


def _normal_escapes(texts: pl.Series) -> pl.Series:
    """Escape exactly what must be: spaces, controls, `#`, `%` and all beyond ASCII."""
    texts = replace_distinct(texts, "[^!-~]", lambda character: quote(character).lower())
    texts = texts.str.replace_all("%(?:25)+", "%").str.replace_many(_NEEDLESS_ESCAPES)
    texts = texts.str.replace_all("%([0-9a-f]{2})", "\x00${1}")
    return texts.str.replace_many({"%": "%25", "\x00": "%"})


def _plain_path(paths: pl.Series) -> pl.Series:
    paths = (paths.str.replace_all(_PATH_SESSION, "") + "/").str.replace_all(r"/(?:\.?/)+", "/")
    return mend(paths, r"/\.\./", _resolve_parents)


def _resolve_parents(paths: pl.Series) -> pl.Series:
    while paths.str.contains("/../", literal=True).any():
        paths = paths.str.replace(r"(?:^|/[^/]+)/\.\./", "/")
    return paths


def _sorted_arguments(queries: pl.Series) -> pl.Series:
    # Sorted by name and then by value, so `a=2` comes before `a1=1`.
    arguments = queries.str.replace_all("=", "\x00", literal=True).str.split("&").list.sort()
    argument = pl.element().str.replace_all("\x00", "=", literal=True)
    return arguments.list.eval(argument.filter(~argument.str.contains(_QUERY_SESSION))).list.join("&")
