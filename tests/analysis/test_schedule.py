from datetime import datetime, timedelta

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from woodnote.analysis.schedule import Schedule
from woodnote.analysis.settings import Settings
from woodnote.analysis.windows import cut_windows
from woodnote.recordings.audio import Block


def slots(seconds, every, clock, duration_s):
    settings = Settings(
        index_seconds=seconds,
        index_every=every,
        model_fingerprint="",
        model_name="",
        labels=(),
        thresholds={},
    )
    schedule = Schedule(settings, clock)
    covered = {}
    for start in range(0, duration_s * 1000, 5000):
        for slot, part in schedule.split(start, 5000, 1000):
            covered[slot] = covered.get(slot, 0) + (part.stop - part.start) / 1000
    return covered


def test_intervals_follow_each_other_from_the_start_whatever_the_clock():
    assert slots(7.5, None, datetime(2024, 5, 1, 6, 0, 1), 20) == {
        (0, 7.5): 7.5,
        (7.5, 15): 7.5,
        (15, 22.5): 5,
    }


def test_two_minutes_in_ten_lie_on_the_clock():
    assert slots(120, 600, datetime(2024, 5, 1, 6, 7, 30), 900) == {(150, 270): 120, (750, 870): 120}


def test_a_file_that_starts_inside_an_interval_gives_the_rest_of_it():
    assert slots(120, 600, datetime(2024, 5, 1, 6, 0, 2), 300) == {(-2, 118): 118}


def test_without_a_time_the_file_start_stands_for_the_clock():
    assert slots(10, 60, None, 100) == {(0, 10): 10, (60, 70): 10}


def test_each_day_starts_afresh_at_midnight():
    # 7 minutes do not divide a day: the last interval starts at 23:55.
    assert list(slots(400, 420, datetime(2024, 5, 1, 23, 55), 400)) == [(0, 300), (300, 700)]


@given(st.integers(1, 50), st.integers(0, 50), st.datetimes(datetime(2024, 1, 1), datetime(2024, 1, 2)))
def test_intervals_start_on_the_clock_and_never_overlap(seconds, pause, clock):
    found = list(slots(seconds, seconds + pause, clock, 120))
    assert found
    for (start_s, end_s), (next_s, _) in zip(found, [*found[1:], (np.inf, 0)], strict=True):
        time = clock + timedelta(seconds=start_s)
        assert (
            time.microsecond == (time.hour * 3600 + time.minute * 60 + time.second) % (seconds + pause) == 0
        )
        assert start_s < end_s <= next_s


@given(st.lists(st.tuples(st.sampled_from([0, 0, 3, 70]), st.integers(1, 130)), max_size=10))
def test_windows_hold_every_sample_once_at_its_own_time(gaps_and_lengths):
    blocks, end = [], 0
    for gap, length in gaps_and_lengths:
        blocks.append(Block(end + gap, np.arange(end + gap, end + gap + length)))
        end += gap + length
    windows = list(cut_windows(blocks, 10))
    assert [i for window in windows for i in window.samples] == [i for block in blocks for i in block.samples]
    starts = {window.start for window in windows}
    for start, samples in windows:
        assert samples.tolist() == list(range(start, start + len(samples)))
        assert len(samples) == 50 or (len(samples) < 50 and start + len(samples) not in starts)
