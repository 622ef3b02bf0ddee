"""The shuffle, the look-up and the packing of chunks."""

import itertools
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import polars as pl
import pytest

from refcat.engine import cache
from refcat.engine.chunks import by_chunk, chunk_of
from refcat.engine.grouping import chunk_sources
from refcat.engine.keys import BUCKETS, BY_HASH
from refcat.engine.lookup import look_up, request_table, write_request
from refcat.engine.packing import Packing
from refcat.engine.shuffle import MAX_RAW_READERS, MAX_READERS, copartition, split
from refcat.engine.storage import Part, Product, Table, total_rows
from refcat.errors import RefcatError
from refcat.matching.judging import _batches

NUMBERS = Table("numbers", pl.Schema({"key": pl.UInt64, "number": pl.Int64}), key=BY_HASH)
ASKED, FOUND = request_table("asked"), Table("found", pl.Schema({"number": pl.Int64}))


def keys_of(numbers):
    return pl.Series("key", numbers, pl.UInt64).hash()


def write_rows(out, numbers, packing=Packing.COMPACT):
    rows = pl.DataFrame({"key": keys_of(numbers), "number": pl.Series(numbers, dtype=pl.Int64)})
    out.write(replace(NUMBERS, packing=packing), rows)


def ask(out, numbers, packing=Packing.COMPACT):
    write_request(out, replace(ASKED, packing=packing), keys_of(numbers))


def answer(out, lookup, position, forbidden):
    if (forbidden / str(position)).exists():
        raise RefcatError("not yet")
    out.write(FOUND, lookup.read("number"))


@pytest.mark.parametrize("packing", [Packing.COMPACT, Packing.RAW])
def test_hundreds_of_partitions_get_every_row_once_without_each_opening_every_file(runner, packing):
    run, files = runner(), MAX_READERS
    count = 300 if packing is Packing.COMPACT else MAX_RAW_READERS + 1
    parts = run.map(write_rows, [(list(range(first, 9600, files)), packing) for first in range(files)])[NUMBERS]
    partitions = split(run, parts, count)
    assert (len(partitions), partitions[0].start, partitions[-1].stop) == (count, 0, BUCKETS)
    assert all(left.stop == right.start for left, right in itertools.pairwise(partitions))
    assert sorted(pl.concat(partition.read("number") for partition in partitions)["number"]) == list(range(9600))
    readers = Counter(part for partition in partitions for part in partition.parts)
    assert max(readers.values()) <= MAX_READERS and len(readers) <= files


WANTED = [[], [5, 5, 7], [10**6], list(range(0, 3000, 7)), [7, 2999, 3000], *([number] for number in range(8))]
EXPECTED = [sorted([number for number in set(numbers) if number < 3000] + [7] * (7 in numbers)) for numbers in WANTED]


@pytest.fixture
def table(runner):
    """The numbers below 3000, and 7 twice."""
    return runner("Table").map(write_rows, [(list(range(1000)),), (list(range(1000, 3000)),), ([7],)])[NUMBERS]


@pytest.fixture(params=[Packing.COMPACT, Packing.RAW])
def find(request, runner, table, tmp_path):
    requests = runner("Ask").map(ask, [(numbers, request.param) for numbers in WANTED])[ASKED]
    calls = [(position, tmp_path) for position in range(len(WANTED))]
    return lambda run: [sorted(part.read()["number"]) for part in look_up(run, answer, table, requests, calls)[FOUND]]


def test_a_look_up_by_join_equals_a_direct_one(runner, find):
    direct, joined = runner("Direct"), runner("Joined", partition_rows=20)
    assert find(direct) == find(joined) == EXPECTED
    assert joined.usage.units_run > direct.usage.units_run == len(WANTED)


def test_a_resumed_look_up_does_not_join_again(runner, find, tmp_path):
    (last := tmp_path / str(len(WANTED) - 1)).touch()
    with pytest.raises(RefcatError):
        find(runner(partition_rows=20))
    last.unlink()
    resumed = runner(partition_rows=20)
    assert find(resumed) == EXPECTED
    assert all((unit / "found-0.parquet").exists() for unit in resumed.made) and 0 < len(resumed.made) < len(WANTED)


def test_many_requests_take_turns_and_leave_no_copies_behind(runner, table, tmp_path):
    wanted = [list(range(first, 2900)) for first in range(8, 24)]
    requests = runner("Ask").map(ask, [(numbers,) for numbers in wanted])[ASKED]
    run = runner(partition_rows=100)
    found = look_up(run, answer, table, requests, [(n, tmp_path) for n in range(len(wanted))])[FOUND]
    assert [sorted(part.read()["number"]) for part in found] == wanted
    is_answered = [unit.exists() for unit in run.made]
    assert [exists for exists, _ in itertools.groupby(is_answered)] == [False, True] * 2  # join, answer, join, answer


def test_a_chunk_has_one_part_of_each_table_wherever_it_stands():
    a, b, other_a, other_b = (replace(part(n, 1), chunk=chunk) for n, chunk in enumerate("abab"))
    assert by_chunk([a, b], [other_b, other_a]) == [(a, other_a), (b, other_b)]
    for faulty in ([other_a], [other_a, other_a], [other_a, other_b, b]):
        with pytest.raises(ValueError, match="not one for each chunk"):
            by_chunk([a, b], faulty)
    assert chunk_of([a, 5, other_a, part("shared", 1)]) == "a"
    with pytest.raises(ValueError, match="several chunks"):
        chunk_of([a, other_b])


def test_a_few_keys_are_selected(table):
    assert sorted(NUMBERS.read_rows(table, keys_of([7, 2500, 10**6]))["number"]) == [7, 7, 2500]


def test_tables_with_different_kinds_of_key_are_not_joined(runner, table):
    for other in ("text", ""):
        with pytest.raises(TypeError, match="must all have a key, and of one kind"):
            copartition(runner(), table, [replace(table[0], key_kind=other)])


def part(name, rows):
    return Part(f"/work/Read/{name}/references-0.parquet", rows, rows, 0, BUCKETS, rows, 0, 0)


def test_chunks_hold_every_row_once_and_outlast_new_and_lost_parts(runner):
    def chunked(parts):
        [chunks], notes = chunk_sources(run, [parts], 100)
        cache.save(Product(notes=notes), run.stage_dir / f"{len(parts):024}.json", run.stage_dir.parent)
        sizes = [min(chunk.length, total_rows(chunk.parts) - chunk.offset) for chunk in chunks]
        assert sum(sizes) == total_rows(parts) and max(sizes) <= 130
        assert len(set(chunks)) == len(chunks)
        return set(chunks)

    run = runner()
    run.stage_dir.mkdir(parents=True, exist_ok=True)
    parts = [part(number, 1 + number % 9) for number in range(500)] + [part("large", 1001), part("large", 1001)]
    first = chunked(parts)
    assert len(first) <= total_rows(parts) / 90
    second = chunked([part("new", 5), *parts])
    assert first < second
    # The small chunk is grouped anew, with what is left of the chunk that lost a part.
    assert len(second - chunked([part("new", 5), part("newer", 5), part("newest", 5), *parts[1:]])) == 2


@pytest.mark.parametrize("partition_rows", [1, 10, 1000])
def test_each_chunk_is_judged_in_one_batch_and_no_batch_is_empty(runner, partition_rows):
    for pairs in ([0] * 30, [1] + [0] * 30, [900, 0, 0, 0], list(range(50))):
        chunks = [SimpleNamespace(pairs=part(number, rows)) for number, rows in enumerate(pairs)]
        batches = _batches(runner(partition_rows=partition_rows), chunks)
        assert all(batches) and sorted(map(id, itertools.chain(*batches))) == sorted(map(id, chunks))
