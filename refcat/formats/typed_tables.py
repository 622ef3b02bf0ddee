"""Small tables that people type or export from a spreadsheet."""

import csv
import io
from collections.abc import Collection

from refcat.errors import RefcatError
from refcat.formats.lines import open_stream

MAX_BYTES = 64 << 20


def read_table(path: str, required: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Each filled row below the header, with its line. The header is the first row that names the required columns."""
    try:
        with open_stream(path) as stream:
            data = stream.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise RefcatError(f"it is larger than {MAX_BYTES >> 20} MiB")
        return _rows(data.decode("utf-8-sig", errors="replace"), required)
    except (RefcatError, csv.Error) as error:
        raise RefcatError(f"{path}: {error}") from None


def _rows(text: str, required: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    for delimiter in ",\t;|":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != "\t")
        for row in reader:
            header = [name.strip().lower().replace(" ", "_").replace("-", "_") for name in row]
            if set(required) <= set(header):
                cells = ([cell.strip() for cell in row] for row in reader)
                filled = (row for row in cells if any(row) and not row[0].startswith("#"))
                return [(reader.line_num, dict(zip(header, row, strict=False))) for row in filled]
    raise RefcatError(f"no header row names the columns {', '.join(required)}: is it a UTF-8 CSV or TSV file?")
