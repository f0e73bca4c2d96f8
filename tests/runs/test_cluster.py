"""A real Dask scheduler and worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import woodnote
from tests.runs.hazards import REPOSITORY, wait_until
from tests.runs.recordings import assert_same_results, name, write_wav
from woodnote.errors import WoodnoteError
from woodnote.recordings.discovery import FoundFile
from woodnote.runs import cluster as dask_runs
from woodnote.runs.runners import KILLED_WORKERS


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self._file = folder / "scheduler.json"
        self.start("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--no-jupyter")
        text = wait_until(
            lambda: (
                self._file.exists()
                and self._file.read_text().strip().endswith("}")
                and self._file.read_text()
            )
        )
        self.address = json.loads(text)["address"]

    def start(self, role, *options):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        settings = {
            # Only Dask's nanny sets this to 1, and these workers have none.
            "OPENBLAS_NUM_THREADS": "2",
            "PYTHONPATH": str(REPOSITORY),
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
            # Dask gives a task up at its first death, so that few workers need starting.
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
        }
        self.processes.append(
            subprocess.Popen(
                [*command, "--scheduler-file", self._file, *options],
                cwd=self.folder,
                env=os.environ | settings,
                stderr=subprocess.DEVNULL,
            )
        )

    def keep_workers(self, count):
        for _ in range(count + 1 - sum(process.poll() is None for process in self.processes)):
            self.start("worker", "--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0")

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.stop()


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(dask_runs, "FIRST_WORKER_TIMEOUT_S", 120)
    monkeypatch.setattr(dask_runs, "CONNECT_TIMEOUT_S", 60)
    monkeypatch.setattr(dask_runs, "BATCH_S", 20)


def analyze(card, out, address):
    return woodnote.analyze(card, out, scheduler=address, report=False)


def test_a_cluster_gives_the_tables_of_a_local_run(cluster, card, out, hazards, undisturbed):
    (card / "broken.wav").write_bytes(b"not audio")
    write_wav(card / name(9), seconds=120)
    cluster.keep_workers(2)
    analyze(card, out, cluster.address)
    assert {pid for _, pid in hazards.calls()} <= {process.pid for process in cluster.processes}
    assert_same_results(out, undisturbed(card))


def test_a_worker_killed_midway_costs_nothing(cluster, card, out, hazards, undisturbed):
    cluster.keep_workers(2)
    hazards.arm("hang", name(1))
    with ThreadPoolExecutor() as threads:
        run = threads.submit(analyze, card, out, cluster.address)
        try:
            hazards.wait_for(name(1)).kill()
        finally:
            hazards.disarm("hang", name(1))
        run.result()
    assert hazards.take_analysed().count(name(1)) == 2
    assert_same_results(out, undisturbed(card))


def test_only_the_file_that_kills_workers_is_skipped(cluster, card, out, hazards):
    cluster.keep_workers(3)
    hazards.arm("die", name(1))
    files = analyze(card, out, cluster.address).files
    assert files["problem"].to_list() == [None, KILLED_WORKERS, None, None]


def test_workers_that_cannot_see_the_files_are_named(cluster, card, monkeypatch):
    cluster.keep_workers(1)
    # A relative path exists only from this process's working folder, as a local drive does only here.
    monkeypatch.chdir(card)
    local = FoundFile(Path("oak"), name(0), 1, 1)
    with (
        pytest.raises(WoodnoteError, match=r"worker tcp://127.0.0.1.* cannot open .*same path"),
        dask_runs.connect(cluster.address, [local]),
    ):
        pass


def test_an_unreachable_scheduler_is_an_error_before_anything_is_written(card, out, monkeypatch):
    monkeypatch.setattr(dask_runs, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://127.0.0.1"):
            with pytest.raises(WoodnoteError, match="Cannot reach a Dask scheduler"):
                analyze(card, out, address)
    assert not out.exists()


def test_a_scheduler_without_workers_or_that_dies_is_an_error(tmp_path, card, out, hazards, monkeypatch):
    own = Cluster(tmp_path)
    try:
        with monkeypatch.context() as patch, pytest.raises(WoodnoteError, match="has no workers"):
            patch.setattr(dask_runs, "FIRST_WORKER_TIMEOUT_S", 0.2)
            analyze(card, out, own.address)
        own.keep_workers(1)
        monkeypatch.setattr(dask_runs, "CONNECT_TIMEOUT_S", 3)
        hazards.arm("hang", name(3))
        with ThreadPoolExecutor() as threads:
            run = threads.submit(analyze, card, out, own.address)
            try:
                hazards.wait_for(name(3))
            finally:
                own.stop()
            with pytest.raises(WoodnoteError, match=r"connection .* was lost.*resumes"):
                run.result()
    finally:
        own.stop()
