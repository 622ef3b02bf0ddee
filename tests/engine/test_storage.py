import os
import shutil
from collections import Counter

import polars as pl
import pytest

from refcat.engine import cache
from refcat.engine.storage import Output, Table, detached
from refcat.storage import stable_bucket


def buckets(texts):
    return pl.DataFrame({"text": texts}).select(stable_bucket(pl.col("text"))).to_series().to_list()


def test_stable_buckets_never_change_since_published_snapshots_are_read_by_them():
    pinned = {
        "": 44932,
        "a": 53163,
        "457pgeunrvkrf2vzwepyecrwgm": 25026,
        "doi:10.1000/xyz123": 27648,
        "en:Tide pool": 28420,
        "de:Gezeitentümpel": 13160,
        "x" * 40 + "tail": 46620,
    }
    assert buckets(list(pinned)) == list(pinned.values())


def test_a_few_detached_rows_do_not_hold_the_text_of_the_others():
    def held(frame):
        return frame.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size()

    titles = pl.DataFrame({"title": [f"Notes on the tides, part {number}" for number in range(10_000)]})
    few = titles.with_columns(words=pl.concat_list("title"))[[5, 7000]]
    assert detached(few).equals(few)
    assert held(detached(few)) < 1000 < held(few)


def test_names_that_differ_in_a_digit_are_spread_evenly():
    sizes = Counter(bucket >> 10 for bucket in buckets([f"doi:10.1000/{number}" for number in range(64_000)]))
    assert len(sizes) == 64 and max(sizes.values()) < 1200


def written(work_dir):
    folder = work_dir / "Stage" / ("a" * 24)
    folder.mkdir(parents=True)
    out = Output(folder, folder.name)
    out.write_bytes(Table("text"), b"whole", ".txt")
    cache.save(out.product, folder / cache.UNIT_MARKER, work_dir)
    return out.product[Table("text")][0], folder.relative_to(work_dir) / cache.UNIT_MARKER


def test_a_part_is_intact_after_touch_but_not_after_a_change(tmp_path):
    part, _ = written(tmp_path)
    while os.stat(part.path).st_ctime_ns == part.changed_ns:  # noqa: PTH116
        os.utime(part.path)
    assert part.intact()
    (tmp_path / part.path).write_bytes(b"whale")
    assert not part.intact()
    (tmp_path / part.path).unlink()
    assert not part.intact()


def test_a_copied_cache_is_whole_and_learns_the_new_times_of_its_files(tmp_path):
    _, record = written(tmp_path / "old")
    moved = shutil.copytree(tmp_path / "old", tmp_path / "new")
    shutil.rmtree(tmp_path / "old")
    assert cache.confirm(moved / record, moved)
    [part] = cache.load(moved / record, moved)[Table("text")]
    assert part.changed_ns == (moved / part.path).stat().st_ctime_ns


def test_a_record_with_any_changed_byte_is_not_believed(tmp_path):
    _, record = written(tmp_path)
    whole = (tmp_path / record).read_bytes()
    assert cache.load(tmp_path / record, tmp_path)
    for position in range(len(whole)):
        (tmp_path / record).write_bytes(whole[:position] + bytes([whole[position] ^ 1]) + whole[position + 1 :])
        assert not cache.load(tmp_path / record, tmp_path)


def test_a_table_is_checked_on_writing(tmp_path):
    table = Table("pairs", pl.Schema({"left": pl.String, "right": pl.Int64}))
    with pytest.raises(TypeError, match="the table pairs is not as declared: right is None and not Int64, rihgt is"):
        Output(tmp_path, "unit").write(table, pl.DataFrame({"left": ["a"], "rihgt": [1]}))
