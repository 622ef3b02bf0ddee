import json
from pathlib import Path

import polars as pl
import pytest

from refcat.engine.storage import Output, Table
from refcat.errors import RefcatError
from refcat.publish.draft import Draft, clear_leftovers
from refcat.snapshot.manifest import read_snapshot
from refcat.storage import stable_bucket


def drafted(data_dir, text):
    draft = Draft(data_dir)
    draft.write("stats.json", text)
    return draft


@pytest.mark.parametrize("step", ["symlink_to", "rename", "replace"])
def test_an_interrupted_switch_leaves_the_old_snapshot_and_is_cleaned_up(tmp_path, monkeypatch, step):
    old = drafted(tmp_path, b"old").publish()
    (tmp_path / "snapshots/.mine.partial").mkdir()
    with monkeypatch.context() as interrupted, pytest.raises(ZeroDivisionError):
        interrupted.setattr(Path, step, lambda *arguments: 1 / 0)
        drafted(tmp_path, b"new").publish()
    assert (tmp_path / "current/stats.json").read_bytes() == b"old"
    clear_leftovers(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["current", "snapshots"]
    assert sorted(path.name for path in old.parent.iterdir()) == [".mine.partial", old.name]


def test_a_part_that_rotted_in_the_cache_is_not_copied(tmp_path):
    out = Output(tmp_path, "unit")
    out.write_bytes(Table("rows"), b"right", ".txt")
    (part,) = out.product[Table("rows")]
    Path(part.path).write_bytes(b"wrong")
    with pytest.raises(RefcatError, match="was damaged"):
        Draft(tmp_path).copy(out.product.parts, lambda *progress: None)
    assert not Path(part.path).exists()


@pytest.mark.parametrize("path", ["../outside", "/outside", "edges/../../outside"])
def test_a_manifest_cannot_name_a_file_outside_its_snapshot(world, tmp_path, path):
    manifest = json.loads((world.current / "manifest.json").read_text())
    manifest["files"][0]["path"] = path
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(RefcatError, match="not a path inside the snapshot"):
        read_snapshot(tmp_path)


def test_the_buckets_of_format_version_1_never_change():
    names = pl.DataFrame({"name": ["yfr23sa5rbfizoqjku7uwhq6ye", "10.5555/tides", "OL7W", "en:Gödel's " + "x" * 40]})
    assert names.select(stable_bucket(pl.col("name")))["bucket"].to_list() == [51559, 61945, 10742, 13669]
