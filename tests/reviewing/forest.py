"""A small made-up survey with real audio files, and the app serving it."""

from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from datetime import timedelta

import httpx
import numpy as np
import soundfile
from fastapi.testclient import TestClient

import woodnote
from tests.results.factory import START, recording
from woodnote.recordings.fingerprints import bytes_id
from woodnote.results.labels_file import find_store
from woodnote.reviewing.app import create_app
from woodnote.reviewing.fitting import Rounds
from woodnote.reviewing.session import Session
from woodnote.workflows.review import fit_and_apply

RATE_HZ = 8000


def noise(duration_s, seed=0, level=1e-3, rate_hz=RATE_HZ):
    return level * np.random.default_rng(seed).standard_normal(round(duration_s * rate_hz))


def with_audio(folder, file="oak/a.wav", *, samples=None, rate_hz=RATE_HZ, hour=0, duration_s=60.0, **rows):
    """Write a recording, and make up its rows as the factory does."""
    samples = noise(duration_s, seed=list(file.encode())) if samples is None else samples
    path = folder / file
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate_hz, subtype="PCM_24")
    start = None if hour is None else START + timedelta(hours=hour)
    return recording(
        file,
        start=start,
        duration_s=len(samples) / rate_hz,
        input_folder=str(folder),
        recording_id=bytes_id(path, start),
        sample_rate=rate_hz,
        **rows,
    )


def open_session(results, **options):
    return Session(results, find_store(results), reviewer="tester", **options)


def open_client(results, **options):
    return TestClient(
        create_app(Rounds(open_session(results, **options), fit_and_apply)), base_url="http://127.0.0.1:8765"
    )


def client_of(app):
    return httpx.Client(base_url=app.url, trust_env=False, timeout=120)


def name_of(window):
    return {"recording": window["recording"], "start_s": window["start_s"]}


def ask(client, queue, label="birds", **fields):
    response = client.post("/api/queue", json={"queue": queue, "label": label, "reviewer": "tester"} | fields)
    assert response.status_code == 200, response.text
    return response.json()["windows"]


def decide(client, window, states, **fields):
    body = name_of(window) | {"states": states, "reviewer": "tester"} | fields
    response = client.post("/api/decisions", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def own(client, window, reviewer="tester"):
    return client.get("/api/window", params=name_of(window) | {"reviewer": reviewer}).json()["own"]


@contextmanager
def serving(folder, **options):
    """Run woodnote.review on a free port."""
    ready = Future()
    options = {"reviewer": "tester", "port": 0, "open_browser": False, "on_ready": ready.set_result} | options
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(woodnote.review, folder, **options)
        wait([ready, running], return_when=FIRST_COMPLETED)
        app = ready.result() if ready.done() else running.result()
        try:
            yield app
        finally:
            app.stop()
        running.result()
