"""The loop of a worker process. It loads neither polars nor the command line, so it starts quickly."""

import os
import pickle
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

READY = "ready"
# Seconds of audio. Each message wakes the parent, which shares the workers' cores.
_TELL_EVERY_S = 300.0


def serve(inbox: Connection, outbox: Connection) -> None:
    """Receive the work, then lists of files. Send READY, then each file's seconds done and its rows."""
    # Ctrl-C reaches every process of a terminal. The parent decides what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    messages: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(inbox, messages), daemon=True).start()

    def send(message: object) -> None:
        with suppress(OSError):  # the parent has died, which _listen is about to notice
            outbox.send(message)

    untold_s = 0.0

    def advance(seconds: float) -> None:
        nonlocal untold_s
        untold_s += seconds
        if untold_s >= _TELL_EVERY_S:
            send(untold_s)
            untold_s = 0.0

    work = pickle.loads(messages.get())
    send(READY)
    while True:
        for found in pickle.loads(messages.get()):
            untold_s = 0.0
            send(work(found, on_progress=advance))


def _listen(inbox: Connection, messages: SimpleQueue[bytes]) -> None:
    """However the parent ends, its end of the pipe closes, and this worker ends even in mid-file."""
    with suppress(EOFError, OSError):
        while True:
            messages.put(inbox.recv_bytes())
    os._exit(0)
