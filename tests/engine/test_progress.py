import random

import pytest

from refcat.engine.progress import Estimate


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def walk(estimate, clock, steps):
    """Each step has a name, a number of partitions and the seconds of each. Yields after every report."""
    for name, total, seconds in steps:
        for done in range(total + 1):
            clock.now += seconds if done else 0
            estimate.report(name, done, total)
            yield


@pytest.mark.parametrize("seed", range(20))
def test_the_share_only_grows_whatever_the_steps_were_last_time(seed):
    chance, clock = random.Random(seed), Clock()
    estimate = Estimate({name: chance.uniform(0, 9) for name in chance.sample("abcde", chance.randrange(6))}, clock)
    steps = [(chance.choice("abcde"), chance.randrange(5), 1) for _ in range(8)]
    shares = [estimate.share for _ in walk(estimate, clock, steps)]
    assert shares == sorted(shares) and 0 < shares[-1] < 1


def test_the_first_time_only_the_step_in_hand_is_known_and_the_next_time_all_are():
    steps, clock = [("sort", 10, 1), ("join", 10, 9)], Clock()
    first = Estimate({}, clock)
    left = [first.seconds_left() for _ in walk(first, clock, steps)]
    assert (left[0], left[4], left[11 + 5]) == (None, 6, 45)

    second = Estimate(first.seconds, clock)
    seen = [(second.share, second.seconds_left()) for _ in walk(second, clock, steps)]
    assert seen[0] == (0, 100) and seen[4] == (pytest.approx(0.04, abs=0.01), 96)
    assert seen[11 + 5] == (pytest.approx(0.55, abs=0.01), 45)
