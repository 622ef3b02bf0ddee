"""The harvest stores less than Crossref sends, and yet a reader picks the same copy of every work."""

import gzip
import itertools
import json
import random
from datetime import timedelta

import pytest

from refcat.fetch.harvest import store
from tests.fetch.test_harvest import SINCE


def newest(copies):
    """What a build takes of each work, by the rule that the latest index time wins."""
    in_order = sorted(copies, key=lambda work: work["indexed"]["timestamp"])
    return {work["DOI"]: work["title"] for work in in_order}


@pytest.fixture
def harvest(server, fetch):
    server.page_size = 1000

    def run(source=SINCE, **options):
        files = fetch(source, setting="crossref", **options)
        return [[json.loads(line) for line in gzip.decompress(file).splitlines()] for file in files]

    return run


def next_day(server, titles):
    """Crossref indexes works with these titles, by their number, and a new count of citations."""
    count = {"is-referenced-by-count": server.now.toordinal()}
    works = ({"DOI": f"10.5555/{number}", "title": title} | count for number, title in titles.items())
    server.index(f"{server.now + timedelta(hours=6):%Y-%m-%dT%H:%M:%S}", *works)
    server.now += timedelta(days=1)


def test_an_unchanged_copy_is_not_stored_and_old_files_stay_until_most_of_them_is_superseded(server, harvest, tmp_path):
    next_day(server, dict.fromkeys(range(10), "first"))
    [first] = harvest()
    next_day(server, dict.fromkeys(range(10), "first") | {0: "second", 10: "new"})
    [same, second] = harvest()
    assert same == first and [work["title"] for work in second] == ["second", "new"]
    next_day(server, dict.fromkeys(range(1, 7), "third"))
    assert [len(file) for file in harvest(published=False)] == [2, 6, 3]
    assert len(list(tmp_path.rglob("indexed-*"))) == 4
    harvest()
    assert len(list(tmp_path.rglob("indexed-*"))) == 3


@pytest.mark.parametrize("seed", range(4))
def test_a_build_reads_the_same_as_from_everything_that_was_sent(server, harvest, seed):
    """Titles change and change back between harvests, while yearly files come and `since` moves on with some."""
    chance, source, yearly, stored, sent = random.Random(seed), SINCE, [], [], 0
    for _ in range(10):
        for _ in range(2):
            next_day(server, {number: chance.choice("aaaab") for number in chance.sample(range(40), 15)})
            if chance.random() < 0.15:
                yearly = list(server.works.values())
                source = chance.choice([source, f"crossref:since={server.now - timedelta(days=1):%Y-%m-%d}"])
        stored = [work for file in harvest(source, beside=json.dumps(yearly)) for work in file]
        assert newest(stored + yearly) == newest(server.works.values())
        sent += 25
    assert len(stored) < sent / 3


def test_moving_since_on_keeps_a_work_that_was_sent_again_unchanged(server, harvest):
    next_day(server, {1: "a", 2: "a"})
    harvest()
    next_day(server, {1: "a"})
    assert newest(*harvest("crossref:since=2031-01-02", published=False)) == {"10.5555/1": "a"}
    assert newest(itertools.chain(*harvest())) == {"10.5555/1": "a", "10.5555/2": "a"}  # and it can still move back


def test_a_kill_at_any_step_loses_nothing(server, harvest, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(function):
        def call(*arguments):
            if next(steps) == last_step:
                raise Killed
            return function(*arguments)

        return call

    for name in ("_digest", "sha256_of", "transaction"):
        monkeypatch.setattr(store, name, dying(getattr(store, name)))
    for kill_at in itertools.count():
        next_day(server, dict.fromkeys(range(3), f"{kill_at}") | {3: "constant"})
        steps, last_step = itertools.count(), kill_at
        try:
            harvest(beside=str(kill_at))
            break
        except Killed:
            last_step = None
        assert newest(itertools.chain(*harvest(beside=str(kill_at)))) == newest(server.works.values())
    assert kill_at > 10
