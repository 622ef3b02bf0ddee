"""One module per benchmark, each with `add_arguments(parser)` and `run(options, scratch)`."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

_DOWNLOAD = (
    "curl -L https://archive.org/download/fatcat_bulk_exports_2024-02-18/release_export_expanded.json.gz "
    "| gunzip | head -n 200000 | gzip > corpus.json.gz"
)


def add_corpus(parser: ArgumentParser) -> None:
    parser.add_argument("corpus", type=_gzip_file, help=f"a fatcat release export in gzip. To get one: {_DOWNLOAD}")


def add_scale(parser: ArgumentParser) -> None:
    parser.add_argument("--copies", type=positive, default=10, metavar="N", help="times the corpus (default 10)")
    parser.add_argument("--seed", type=positive, default=1, metavar="N", help="of the generator (default 1)")
    text = "keep one reference in N, for an input that is mostly catalog (default 1)"
    parser.add_argument("--thinning", type=positive, default=1, metavar="N", help=text)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def _gzip_file(text: str) -> Path:
    try:
        with Path(text).open("rb") as file:
            if file.read(2) != b"\x1f\x8b":
                raise ArgumentTypeError(f"{text} is not a gzip file")
    except OSError as error:
        raise ArgumentTypeError(f"{text}: {error.strerror}") from None
    return Path(text).resolve()
