"""Counting the hours of audio done, against an estimate that needs few files opened."""

from collections.abc import Callable, Iterable

from woodnote.recordings.audio import claimed_duration_s
from woodnote.recordings.discovery import FoundFile
from woodnote.runs.work import Jobs

OnProgress = Callable[[float, float], None]

_USUAL_BYTES_PER_S = 96_000  # 16 bits at 48 kHz
# Ogg at its lowest rates stays above this. It keeps one absurd header from swamping the estimate.
_FEWEST_BYTES_PER_S = 10


def estimate_seconds(files: Iterable[FoundFile], *, open_files: bool) -> dict[FoundFile, float]:
    """Files of one folder, format and rough size are taken to share a bit rate, which the first one gives."""
    rates: dict[tuple[object, ...], float] = {}
    seconds = {}
    for file in files:
        folder, _, name = file.file.rpartition("/")
        kind = (file.root, folder, name.rpartition(".")[2], file.size_bytes.bit_length())
        if open_files and kind not in rates and (claimed_s := claimed_duration_s(file.path)):
            rates[kind] = max(file.size_bytes / claimed_s, _FEWEST_BYTES_PER_S)
        seconds[file] = file.size_bytes / rates.get(kind, _USUAL_BYTES_PER_S)
    return seconds


class Progress:
    """Calls `on_progress(hours done, hours in all)`. The total is corrected as true lengths come in."""

    def __init__(self, jobs: Jobs, on_progress: OnProgress | None) -> None:
        self._jobs = jobs
        self._on_progress = on_progress
        self._under_way: dict[FoundFile, float] = {}
        self._done_s = 0.0
        self._total_s = sum(jobs.values())
        self._tell()

    def advance(self, file: FoundFile, seconds: float) -> None:
        self._under_way[file] = min(self._under_way.get(file, 0.0) + seconds, self._jobs[file])
        self._tell()

    def finish(self, file: FoundFile, duration_s: float) -> None:
        self._under_way.pop(file, None)
        self._done_s += duration_s
        self._total_s += duration_s - self._jobs[file]
        self._tell()

    def _tell(self) -> None:
        if self._on_progress:
            done_s = self._done_s + sum(self._under_way.values())
            self._on_progress(done_s / 3600, max(self._total_s, done_s) / 3600)
