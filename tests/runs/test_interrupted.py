"""Real processes, really stopped. Each run must end with the tables of an undisturbed one."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import soundfile

import woodnote
from tests.runs.hazards import has_ended, wait_until
from tests.runs.recordings import assert_same_results, assert_sound, name, write_card
from woodnote.errors import WoodnoteError
from woodnote.runs import pool, runners
from woodnote.runs.runners import KILLED_WORKERS

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals or limits")


def stored(out):
    files = woodnote.open_results(out).files if (out / "woodnote.json").exists() else {"file": []}
    return {file.removeprefix("oak/") for file in files["file"]}


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("how", [pytest.param("ctrl-c", marks=posix_only), "kill"])
def test_a_stopped_run_keeps_its_work_and_leaves_no_process(card, out, hazards, undisturbed, how, workers):
    hazards.arm("hang", name(3))
    with hazards.command("analyze", card, "--out", out, "--no-report", "--workers", workers) as process:
        hazards.wait_for(name(3))
        wait_until(lambda: len(stored(out)) == 3)
        with pytest.raises(WoodnoteError, match="Another Woodnote run"):
            woodnote.analyze(card, out)
        children = psutil.Process(process.pid).children(recursive=True)
        if how == "kill":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)
        output = process.communicate()[0]
    assert bool(children) == (workers > 1)
    wait_until(lambda: all(map(has_ended, children)))
    if how == "kill":
        assert output == ""
    else:
        assert (process.returncode, output) == (
            130,
            "Stopped. Finished files are saved, and the same command resumes.\n",
        )
    assert_sound(out)

    hazards.disarm("hang", name(3))
    hazards.take_analysed()
    woodnote.analyze(card, out, workers=1, report=False)
    assert hazards.take_analysed() == [name(3)]
    assert_same_results(out, undisturbed(card))


def test_ctrl_c_saves_what_was_not_yet_due_to_be_saved(card, out):
    def press(done_h, _total_h):
        if 12.5 < done_h * 3600 < 17.5:
            signal.raise_signal(signal.SIGINT)

    # A shell starts its background jobs with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        woodnote.analyze(card, out, workers=1, on_progress=press)
    assert stored(out) == {name(0), name(1)}
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_killed_worker_is_replaced(card, out, hazards, undisturbed):
    hazards.arm("hang", name(1))
    with ThreadPoolExecutor() as threads:
        run = threads.submit(woodnote.analyze, card, out, workers=2, report=False)
        try:
            worker = hazards.wait_for(name(1))
            assert worker.pid != os.getpid()
            assert worker.environ()["OMP_NUM_THREADS"] == "1"
            worker.kill()
        finally:
            hazards.disarm("hang", name(1))
        run.result()
    assert hazards.take_analysed() == [name(0), name(1), name(1), name(2), name(3)]
    assert_same_results(out, undisturbed(card))


def test_a_file_that_kills_every_process_ends_as_a_skipped_row(card, out, hazards, undisturbed, monkeypatch):
    hazards.arm("die", name(1))
    with hazards.command("analyze", card, "--out", out, "--no-report", "--workers", 1) as process:
        assert process.wait() != 0
    # From then on it is kept out of the main process, which here is the test's own.
    files = woodnote.analyze(card, out, workers=1, report=False).files
    assert files["status"].to_list() == ["ok", "skipped", "ok", "ok"]
    assert files["problem"][1] == KILLED_WORKERS

    hazards.disarm("die", name(1))
    woodnote.analyze(card, out, workers=1, report=False)
    assert os.getpid() not in dict(hazards.calls()).values()
    assert_same_results(out, undisturbed(card))


def test_a_long_run_on_one_core_keeps_decoders_out_of_its_own_process(card, out, hazards, monkeypatch):
    monkeypatch.setattr(runners, "UNATTENDED_S", 20.0)
    soundfile.write(card / "oak" / "a.flac", [0.0] * 48_000, 24_000)
    woodnote.analyze(card, out, workers=1, report=False)
    [worker] = {pid for _, pid in hazards.calls()}
    assert worker != os.getpid()


def test_workers_that_cannot_start_blame_no_file(card, out, hazards, monkeypatch):
    monkeypatch.setattr(pool, "_ONE_THREAD", {"PYTHONHASHSEED": "no number"})
    with pytest.raises(WoodnoteError, match="die as they start"):
        woodnote.analyze(card, out, workers=2, report=False)
    assert stored(out) == set()


def test_a_tiny_job_starts_no_worker(card, out, hazards, monkeypatch):
    monkeypatch.setattr(runners, "WORKER_START_S", 300.0)
    woodnote.analyze(card, out, workers=2, report=False)
    assert {pid for _, pid in hazards.calls()} == {os.getpid()}


def test_a_script_needs_no_main_guard(tmp_path, card, out, undisturbed):
    script = tmp_path / "survey.py"
    script.write_text(
        "import sys, woodnote, woodnote.runs.runners\n"
        "print('top of the script')\n"
        "woodnote.runs.runners.WORKER_START_S = 1\n"
        "woodnote.analyze(sys.argv[1], sys.argv[2], workers=2, report=False)\n"
        "print('woodnote.runs.pool' in sys.modules)\n",
        encoding="utf-8",
    )
    run = subprocess.run([sys.executable, script, card, out], capture_output=True, text=True, check=True)
    assert (run.stdout, run.stderr) == ("top of the script\nTrue\n", "")
    assert_same_results(out, undisturbed(card))


@posix_only
def test_a_disk_that_fills_gives_one_message_and_the_run_resumes(tmp_path, out, hazards, undisturbed):
    card = write_card(tmp_path / "oak", count=6, seconds=60)[0].parent
    hazards.arm("hang", name(2))
    with hazards.command("analyze", card, "--out", out, "--no-report", "--workers", 1) as process:
        hazards.wait_for(name(2))
        if not hasattr(psutil, "RLIMIT_FSIZE"):
            pytest.skip("this system cannot limit another process's files")
        # From here on, the system refuses to let any of its files grow as large as a part.
        psutil.Process(process.pid).rlimit(psutil.RLIMIT_FSIZE, (2000, 2000))
        hazards.disarm("hang", name(2))
        output = process.communicate()[0]
    assert process.returncode == 1
    assert output.startswith("Error: Cannot write ")
    assert output.count("\n") == 1
    assert stored(out) == {name(0), name(1)}
    woodnote.analyze(card, out, workers=1, report=False)
    assert_same_results(out, undisturbed(card))
