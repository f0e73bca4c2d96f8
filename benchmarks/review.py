"""Time each request of the review page over loopback: python benchmarks/review.py [--hours 2000]

The rows are made up, at eleven sites. The audio is one real file of noise for each format, and windows are
taken from along its length. The peer for audio is soundfile reading the same 15 s from the same file.
"""

import argparse
import itertools
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from statistics import median
from typing import get_args

import httpx
import numpy as np
import psutil
import soundfile

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.results.factory import START, recording, write_results
from tests.reviewing.forest import ask, client_of, decide, name_of, serving
from woodnote.annotations.store import Decision, Recording, Store
from woodnote.recordings.fingerprints import bytes_id
from woodnote.reviewing.queues import Queue
from woodnote.taxonomy import SOURCES

RATE_HZ = 24_000
SITES = 11
REPEATS = 5
PROMISE_MS = 300
SUBTYPES = {"wav": "PCM_16", "flac": "PCM_16", "ogg": "VORBIS", "mp3": "MPEG_LAYER_III"}


def long_recording(folder, suffix, hours):
    path = folder / suffix / f"long.{suffix}"
    path.parent.mkdir(parents=True)
    minute = np.random.default_rng(0).normal(0, 30, 60 * RATE_HZ).astype(np.int16)
    with soundfile.SoundFile(path, "w", RATE_HZ, 1, SUBTYPES[suffix]) as file:
        for _ in range(round(60 * hours)):
            file.write(minute)
    identity = bytes_id(path, START)
    return recording(
        f"{suffix}/{path.name}", duration_s=3600 * hours, input_folder=str(folder), recording_id=identity
    )


def made_up_rows(hours):
    rng = np.random.default_rng(0)
    for hour in range(hours):
        scores = {label: rng.beta(0.5, 1.5, 720) for label in SOURCES}
        start = START + timedelta(hours=hour // SITES)
        yield recording(f"site{hour % SITES}/{hour}.wav", start=start, duration_s=3600, scores=scores)


def add_decisions(store, count):
    """A long season's labelling, all of one label, which is the slowest case."""
    for rows in made_up_rows(count // 100):
        known = Recording(rows.file.recording_id, Path(rows.file.file), None)
        spans = [(5.0 * n, 5.0 * n + 5) for n in range(100)]
        store.add(
            known, [Decision(known.recording_id, *span, "birds", "present", "tester") for span in spans]
        )


def timed(name, call, peer=None):
    """The first call counts too: a user meets it. CPU time covers the server and this client."""
    times = [(time.perf_counter(), time.process_time())]
    for repeat in range(REPEATS):
        answer = call(repeat)
        if isinstance(answer, httpx.Response):
            answer.raise_for_status()
        times.append((time.perf_counter(), time.process_time()))
    wall_ms, cpu_ms = 1000 * np.diff(times, axis=0).T
    note = "  over the promise" if max(wall_ms) > PROMISE_MS else ""
    ratio = f"  {median(cpu_ms) / peer:.1f} x soundfile" if peer else ""
    figures = [statistic(times_ms) for times_ms in (wall_ms, cpu_ms) for statistic in (median, max)]
    print(f"{name:34}", *(f"{figure:8.0f}" for figure in figures), ratio, note)
    return median(cpu_ms)


def time_queries(client):
    timed("overview", lambda _: client.get("/api/overview"))
    timed("heatmap", lambda n: client.get("/api/heatmap", params={"label": SOURCES[n]}))
    window = ask(client, "highest")[0]
    hour = {"since": START.isoformat(), "until": (START + timedelta(hours=1)).isoformat()}
    timed("heatmap cell", lambda _: ask(client, "highest", site="site3", **hour))
    for queue in (name for name in get_args(Queue) if name != "random"):
        timed(f"queue: {queue}", lambda _, queue=queue: ask(client, queue, like=name_of(window)))
    timed("queue: random, a label's first", lambda n: ask(client, "random", SOURCES[n]))
    drawn = ask(client, "random")
    timed("window", lambda n: client.get("/api/window", params=name_of(drawn[n])))
    saved = []
    timed("decision", lambda n: saved.append(decide(client, drawn[n], {"birds": "unknown"}, sampled="birds")))
    timed("precision", lambda _: client.get("/api/check", params={"label": "birds"}))
    timed("undo", lambda n: client.post("/api/undo", json={"ids": saved[n]["ids"]}))


def time_listening(client, rows):
    file = rows.file
    starts_s = rows.tables["windows"]["start_s"][
        np.linspace(-2, -len(rows.tables["windows"]["start_s"]), REPEATS).astype(int)
    ]

    def read(n):
        soundfile.read(Path(file.input_folder, file.file), 15 * RATE_HZ, round(starts_s[n] * RATE_HZ))

    peer = timed(f"{file.file}: soundfile", read)
    for route in ("audio", "spectrogram"):
        names = [{"recording": file.recording_id, "start_s": start_s} for start_s in starts_s]
        timed(f"{file.file}: {route}", lambda n, r=route, p=names: client.get(f"/api/{r}", params=p[n]), peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=2000, help="hours of made-up rows")
    parser.add_argument("--file-hours", type=float, default=12, help="length of each audio file")
    parser.add_argument("--formats", nargs="*", default=["wav", "flac"], choices=SUBTYPES)
    parser.add_argument("--decisions", type=int, default=5000, help="decisions already in the store")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        long = [long_recording(folder / "audio", suffix, options.file_hours) for suffix in options.formats]
        write_results(folder / "results", itertools.chain(long, made_up_rows(options.hours)))
        add_decisions(Store(folder / "results-labels.sqlite"), options.decisions)
        started = time.process_time()
        with (
            serving(folder / "results") as app,
            client_of(app) as client,
        ):
            print(f"{options.hours:,} hours; start-up took {time.process_time() - started:.1f} s of CPU")
            print(f"{'ms':34} {'median':>8} {'worst':>8} {'CPU':>8} {'worst':>8}")
            print(f"Memory at the start: {psutil.Process().memory_info().rss / 1e6:,.0f} MB")
            time_queries(client)
            for rows in long:
                time_listening(client, rows)
            print(f"Memory: {psutil.Process().memory_info().rss / 1e6:,.0f} MB")


if __name__ == "__main__":
    main()
