"""Running the work in this process, on worker processes or on a cluster, whatever becomes of a worker."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing import current_process

from threadpoolctl import threadpool_limits

from woodnote.analysis.rows import RecordingRows
from woodnote.errors import WoodnoteError
from woodnote.recordings.discovery import FoundFile
from woodnote.runs.work import FILE_OVERHEAD_S, Attempts, Jobs, Listener, Work, skipped_rows

# A worker takes about as long to start as this much audio takes to analyse.
WORKER_START_S = 300.0
# Nobody watches a run this long, so it is worth a worker process to survive a crash.
UNATTENDED_S = 100 * WORKER_START_S


KILLED_WORKERS = (
    "Every process that tried this file died, so it may crash its decoder, or memory may be short. "
    "Convert it to WAV or FLAC, or use fewer workers, and try again."
)


@dataclass(frozen=True)
class Runner:
    """With `isolate`, a file that crashes its decoder does not take this process down."""

    attempt: Callable[[Jobs, Work, Listener, bool], Attempts]

    def __call__(
        self, jobs: Jobs, work: Work, listener: Listener, *, isolate: bool
    ) -> Generator[tuple[FoundFile, RecordingRows], None, None]:
        """A file whose worker died is tried again at the end, alone, and is skipped if that one dies too."""
        suspects = []
        with closing(self.attempt(jobs, work, listener, isolate)) as attempts:
            for file, rows in attempts:
                if rows:
                    yield file, rows
                else:
                    suspects.append(file)
        for file in suspects:
            [(_, rows)] = self.attempt({file: jobs[file]}, work, listener, True)
            yield file, rows or skipped_rows(file, KILLED_WORKERS)


@contextmanager
def open_runner(
    files: Sequence[FoundFile], *, workers: int | None, scheduler: str | None
) -> Iterator[Runner]:
    if workers is not None and workers < 1:
        raise WoodnoteError(f"`workers=` is {workers}. Give 1 or more, or leave it out to use every core.")
    if scheduler is None:
        yield Runner(partial(_run_locally, workers=workers))
        return
    from woodnote.runs.cluster import connect, run_on_cluster

    with connect(scheduler, files) as client:
        yield Runner(lambda jobs, work, listener, _: run_on_cluster(jobs, work, listener, client=client))


def _run_locally(
    jobs: Jobs, work: Work, listener: Listener, isolate: bool, *, workers: int | None
) -> Attempts:
    total_s = sum(jobs.values()) + FILE_OVERHEAD_S * len(jobs)
    useful = max(min(len(jobs), int(total_s / WORKER_START_S)), 1)
    # Plain WAV is read in Python. Other formats go to C libraries, which a damaged file could crash.
    isolate |= total_s > UNATTENDED_S and not all(file.file.lower().endswith(".wav") for file in jobs)
    # A daemon, such as a worker of the caller's own pool, may not start processes.
    if current_process().daemon or (not isolate and 1 in (useful, workers)):
        return _run_here(jobs, work, listener.advanced)
    from loky import cpu_count

    from woodnote.runs.pool import MAX_WORKERS, run_on_pool

    workers = min(workers or cpu_count(), useful, MAX_WORKERS)
    # A long file that started last would leave the other workers idle.
    long_s = total_s / workers / 8
    ordered = dict(sorted(jobs.items(), key=lambda job: -job[1] if job[1] > long_s else 0))
    return run_on_pool(ordered, work, listener, workers=workers)


def _run_here(jobs: Jobs, work: Work, advanced: Callable[[FoundFile, float], None]) -> Attempts:
    # One thread, as in a worker: more gain nothing on matrices this small, and could round differently.
    with threadpool_limits(1):
        for file in jobs:
            yield file, work(file, on_progress=partial(advanced, file))
