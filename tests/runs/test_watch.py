import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

import woodnote
from tests.results.factory import recording
from tests.runs.hazards import wait_until
from tests.runs.recordings import assert_same_results, name, write_wav
from woodnote.errors import WoodnoteError
from woodnote.recordings.discovery import FoundFile
from woodnote.runs.arrivals import BATCH_BYTES, PATIENCE, RETRY_EVERY_S, Arrivals


def of_size(size_bytes):
    return FoundFile(Path("/card"), "a.wav", size_bytes, 1)


def test_a_file_is_taken_once_after_it_has_stood_still():
    arrivals = Arrivals(settle_s=3)
    taken = [arrivals.settled([of_size(size)], now) for now, size in enumerate([1, 1, 2, 2, 2, 2, 2, 2])]
    assert taken == [[]] * 5 + [[of_size(2)]] + [[]] * 2


def test_a_backlog_comes_in_batches_however_large_a_file_is():
    arrivals, files = Arrivals(settle_s=1), [of_size(BATCH_BYTES * 2), of_size(1), of_size(2)]
    assert [arrivals.settled(files, now) for now in range(4)] == [[], files[:1], files[1:], []]


def test_a_stalled_copy_is_waited_for_and_a_failed_file_is_tried_now_and_then():
    arrivals, file, failed = Arrivals(settle_s=1), of_size(1), recording(status="skipped").file
    tries = []
    for now in range(1000):
        if arrivals.settled([file], now):
            tries.append((now, arrivals.is_premature(file, failed)))
    assert tries == [(1, True), (PATIENCE, False), (PATIENCE + RETRY_EVERY_S, False)]


@contextmanager
def watching(card, out, **options):
    """Yields the summaries so far."""
    stop, summaries = threading.Event(), []
    callbacks = {"on_summary": summaries.append}
    with ThreadPoolExecutor() as threads:
        run = threads.submit(
            woodnote.watch, card, out, settle_s=0.1, stop=stop, workers=1, **callbacks, **options
        )
        try:
            yield summaries
        finally:
            stop.set()
            run.result()


def test_it_catches_up_follows_arrivals_and_outlasts_an_absent_drive(
    warned, card, out, hazards, undisturbed, monkeypatch
):
    monkeypatch.setattr("woodnote.runs.arrivals.PATIENCE", 10_000)
    woodnote.analyze(card, out, workers=1, report=False)
    hazards.take_analysed()
    write_wav(card / "oak" / name(4))
    slow = write_wav(card / "oak" / name(5), seconds=12)
    whole = slow.read_bytes()
    slow.write_bytes(whole[:300_000])

    with watching(card, out, report=False) as summaries:
        wait_until(lambda: summaries)
        assert woodnote.open_results(out).files["status"].to_list() == ["ok"] * 5
        with pytest.raises(WoodnoteError, match="Another Woodnote run"):
            woodnote.analyze(card, out)
        away = card.rename(card.with_name("away"))
        wait_until(lambda: warned)
        (away / "oak" / name(5)).write_bytes(whole)
        away.rename(card)
        wait_until(lambda: len(summaries) == 2)
    assert [summary.new for summary in summaries] == [1, 1]
    assert "has gone" in warned[0]
    assert hazards.take_analysed() == [name(4), name(5), name(5)]
    assert_same_results(out, undisturbed(card))


def test_the_report_follows_the_arrivals(tmp_path, out):
    (inbox := tmp_path / "inbox").mkdir()
    report = out / "report.html"
    with watching(inbox, out):
        for site in ("alderwood", "birchwood"):
            write_wav(inbox / site / name(len(site) + ord(site[0])))
            wait_until(lambda site=site: report.exists() and site in report.read_text(encoding="utf-8"))


def test_a_folder_that_is_not_there_at_the_start_is_an_error(tmp_path, out):
    with pytest.raises(WoodnoteError, match="no folder"):
        woodnote.watch(tmp_path / "typo", out)
    assert not out.exists()
