"""Analysing on worker processes.

Each worker has pipes of its own and takes files in order. So when one dies, the file that it held is
known and the others carry on, where an executor's shared queue would fail every file in flight. They are
loky's processes, which start afresh on every system without running the caller's script again.
"""

import os
import pickle
import signal
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue

import cloudpickle
from loky.backend.context import get_context

from woodnote.analysis.rows import RecordingRows
from woodnote.errors import WoodnoteError
from woodnote.recordings.discovery import FoundFile
from woodnote.runs.interrupts import handling_ctrl_c
from woodnote.runs.work import FILE_OVERHEAD_S, WAIT_S, Attempts, Jobs, Listener, Work

_FAILED_STARTS = 3
# Windows waits on at most 63 handles at once.
MAX_WORKERS = 60 if sys.platform == "win32" else 1024
# Short files queue up to this much audio at a worker, which keeps it busy while the parent saves.
_QUEUED_S = 600.0
# The parent sleeps this long between reads, as waking for each short file would take a tenth of the cores.
_NAP_S = 0.01
_READY = "ready"
# Seconds of audio. Each message wakes the parent, which shares the workers' cores.
_TELL_EVERY_S = 300.0
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class _Worker:
    def __init__(self) -> None:
        their_inbox, self._outbox = Pipe(duplex=False)
        self.inbox, their_outbox = Pipe(duplex=False)
        self._process = get_context("loky").Process(
            target=_serve, args=(their_inbox, their_outbox), env=_ONE_THREAD, daemon=True
        )
        # The child inherits this, so that Ctrl-C while it starts prints no traceback.
        with handling_ctrl_c(signal.SIG_IGN):
            self._process.start()
        their_inbox.close()
        their_outbox.close()
        self.files: deque[FoundFile] = deque()
        self.ready = False

    def send(self, message: bytes) -> None:
        with suppress(OSError):  # it has died, which the next receive() reports
            self._outbox.send_bytes(message)

    def receive(self) -> object:
        """The next message, or None if the worker has died."""
        try:
            return self.inbox.recv()
        except (EOFError, OSError):
            return None

    def has_more(self) -> bool:
        with suppress(OSError):  # how Windows reports a dead worker's pipe, which receive() meets next
            return self.inbox.poll()
        return True

    def stop(self) -> None:
        self._outbox.close()
        self.inbox.close()
        self._process.terminate()
        self._process.join(timeout=5)


def run_on_pool(jobs: Jobs, work: Work, listener: Listener, *, workers: int) -> Attempts:
    waiting = deque(jobs)
    pickled_work = cloudpickle.dumps(work)  # a user's own index may be defined in a notebook
    failed_starts = 0
    pool: list[_Worker] = []
    try:
        while waiting or any(worker.files for worker in pool):
            # All are started before any is sent its work, as sending waits for the worker to listen.
            running = len(pool)
            pool.extend(_Worker() for _ in range(min(workers - running, len(waiting))))
            for worker in pool[running:]:
                worker.send(pickled_work)
            _hand_out(waiting, jobs, pool)

            for worker, message in _messages(pool):
                match message:
                    case RecordingRows() as rows:
                        yield worker.files.popleft(), rows
                    case float(seconds):
                        listener.advanced(worker.files[0], seconds)
                    case str() if message == _READY:
                        worker.ready, failed_starts = True, 0
                    case _:
                        pool.remove(worker)
                        worker.stop()
                        if not worker.ready:
                            failed_starts += 1
                        elif worker.files:
                            yield worker.files.popleft(), None
                        waiting.extendleft(reversed(worker.files))
            if failed_starts >= _FAILED_STARTS * workers:
                raise WoodnoteError(
                    "Worker processes die as they start, perhaps for lack of memory. "
                    "Close other programs, or give `workers=1`, and try again."
                )
            listener.waiting()
    finally:
        for worker in pool:
            worker.stop()


def _messages(pool: list[_Worker]) -> Iterator[tuple[_Worker, object]]:
    """All that the workers have said, after waiting up to WAIT_S for any of them."""
    if all(len(worker.files) > 1 for worker in pool):
        time.sleep(_NAP_S)
    speaking = wait([worker.inbox for worker in pool], WAIT_S)
    for worker in [worker for worker in pool if worker.inbox in speaking]:
        # No more than it owes, so that a talkative worker cannot keep the others waiting.
        for _ in range(len(worker.files) + 1):
            yield worker, (message := worker.receive())
            if message is None or not worker.has_more():
                break


def _hand_out(waiting: deque[FoundFile], jobs: Jobs, pool: list[_Worker]) -> None:
    queued_s = {worker: sum(jobs[file] + FILE_OVERHEAD_S for file in worker.files) for worker in pool}
    batches: dict[_Worker, list[FoundFile]] = defaultdict(list)
    while waiting:
        worker = min(pool, key=queued_s.__getitem__)
        if queued_s[worker] and queued_s[worker] + jobs[waiting[0]] > _QUEUED_S:
            break
        file = waiting.popleft()
        batches[worker].append(file)
        queued_s[worker] += jobs[file] + FILE_OVERHEAD_S
    for worker, files in batches.items():
        worker.files.extend(files)
        worker.send(pickle.dumps(files))


def _serve(inbox: Connection, outbox: Connection) -> None:
    """A worker's loop: receive the work and then lists of files, and send each file's progress and rows."""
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
    send(_READY)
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
