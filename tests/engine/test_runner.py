import os
import signal
from pathlib import Path

import pytest

from refcat.engine import cache
from refcat.engine.storage import Table
from refcat.errors import MachineError, RefcatError


def write_number(out, number, forbidden=None):
    if forbidden and (forbidden / str(number)).exists():
        out.write_bytes(Table("number"), b"half", ".txt")
        raise RefcatError(f"not {number}")
    out.write_bytes(Table("number"), str(number).encode(), ".txt")
    out.counts["sum"] = number


def die(out, pardon):
    if not pardon.exists():
        if pardon.parent.exists():
            pardon.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    out.counts["survived"] = 1


def numbers(product):
    return [int(Path(part.path).read_text()) for part in product[Table("number")]]


def test_products_come_in_the_order_of_the_calls_and_a_repeated_call_runs_once(runner):
    run = runner()
    product = run.map(write_number, ((number,) for number in (5, 3, 5, 9, 1)))
    assert (numbers(product), product.counts["sum"], run.usage.units_run) == ([5, 3, 5, 9, 1], 23, 4)


def test_a_failed_unit_leaves_nothing_and_the_finished_ones_are_kept(runner, tmp_path):
    calls = [(number, tmp_path) for number in range(10)]
    (tmp_path / "9").touch()
    first = runner()
    with pytest.raises(RefcatError, match="not 9"):
        first.map(write_number, calls)
    assert b"half" not in {path.read_bytes() for path in first.stage_dir.rglob("*.txt")}
    (tmp_path / "9").unlink()
    second = runner()
    assert numbers(second.map(write_number, calls)) == list(range(10))
    assert second.usage.units_reused >= first.usage.units_run > 0


def test_a_damaged_unit_is_run_again_beside_a_file_of_the_user(runner):
    [path] = [Path(part.path) for part in runner().one(write_number, 12)[Table("number")]]
    path.write_text("1")
    path.with_name("notes.txt").touch()
    assert numbers(runner().one(write_number, 12)) == [12]
    assert path.with_name("notes.txt").exists()


def test_a_worker_may_die_once_but_not_for_ever(runner, tmp_path):
    assert runner().one(die, tmp_path / "pardon").counts["survived"]
    with pytest.raises(MachineError, match="keep being killed"):
        runner().one(die, tmp_path / "no/pardon")


def write_two(out):
    for name in ("kept", "passing"):
        out.write_bytes(Table(name), b"rows", ".txt")


def write_kept_and_transient(out):
    for table in (Table("kept"), Table.transient("passing")):
        out.write_bytes(table, table.name.encode(), ".txt")


def test_a_transient_table_serves_a_resumed_stage_and_goes_when_that_is_done(runner):
    runner().one(write_kept_and_transient)
    resumed = runner()
    lasting = resumed.one(write_kept_and_transient).lasting()
    resumed.remove_transient()
    assert resumed.usage.units_run == 0
    assert [path.read_text() for path in resumed.stage_dir.rglob("*.txt")] == list(lasting.parts) == ["kept"]
    assert lasting.intact()


def test_pruning_removes_the_files_of_a_unit_that_its_stage_did_not_pass_on(runner):
    run = runner()
    cache.save(run.one(write_two).only(Table("kept")), run.stage_dir / f"{'a' * 24}.json", run.stage_dir.parent)
    cache.prune(run.stage_dir, keep=())
    assert not list(run.stage_dir.iterdir())


def test_pruning_keeps_what_is_needed_and_finds_the_files_of_a_lost_record(runner):
    run = runner()
    for name, wanted in (("a", (1, 2)), ("b", (2, 3))):
        product = run.map(write_number, [(number,) for number in wanted])
        cache.save(product, run.stage_dir / f"{name * 24}.json", run.stage_dir.parent)
    run.map(write_number, [(4,), (5,)])
    (run.folder(write_number, (1,)) / cache.UNIT_MARKER).write_text("{")
    cache.prune(run.stage_dir, {"b" * 24 + ".json"}, spare=[run.folder(write_number, (4,))])
    assert sorted(path.read_text() for path in run.stage_dir.rglob("*.txt")) == ["2", "3", "4"]
    assert len(list(run.stage_dir.iterdir())) == 4
