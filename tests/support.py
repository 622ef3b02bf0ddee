"""Small inputs in the real formats, and the real commands."""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa

BIN = Path(sys.executable).parent


def release(ident, title=None, authors=(), year=None, *, journal=None, doi=None, ids=None, **fields):
    """A fatcat release. Its work is `w` and its ident."""
    record = {
        "ident": ident,
        "state": "active",
        "work_id": f"w{ident}",
        "title": title,
        "release_type": "article-journal",
        "release_year": year,
        "contribs": [{"raw_name": name, "role": "author"} for name in authors],
        "container": journal and {"name": journal},
        "ext_ids": {**({"doi": doi} if doi else {}), **(ids or {})},
    }
    return {name: value for name, value in (record | fields).items() if value is not None}


def raw_ref(source, text=None, *, index=1, cited_in=None, ref_source="crossref", **biblio):
    """A raw reference line."""
    line = {"release_ident": source, "work_ident": f"w{source}", "index": index, "ref_source": ref_source}
    return line | {"release_year": cited_in, "biblio": biblio | ({"unstructured": text} if text else {})}


def write_lines(path, objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(item) + "\n" for item in objects))
    return path


def run(program, *arguments, check=True, **options):
    """Run `refcat` or `luigi`."""
    done = subprocess.run([BIN / program, *map(str, arguments)], capture_output=True, text=True, **options)
    assert not check or done.returncode == 0, done.stderr
    return done


def refcat(*arguments, **options):
    return run("refcat", *arguments, **options)


def biblioref(data_dir):
    """The current snapshot's rows, in order of `_id`."""
    files = (Path(data_dir) / "current" / "biblioref").glob("*.jsonl.zst")
    rows = [json.loads(line) for file in files for line in pa.input_stream(file).read().splitlines()]
    return sorted(rows, key=lambda row: row["_id"])


def stats(data_dir):
    return json.loads((Path(data_dir) / "current" / "stats.json").read_text())
