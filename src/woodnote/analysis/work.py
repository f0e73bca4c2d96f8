"""What the three ways of running share: in this process, on worker processes, and on Dask."""

from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from woodnote.recordings.discovery import FoundFile
from woodnote.recordings.opening import open_bytes
from woodnote.results.schema import RecordingRows

# Each file with its estimated seconds of audio, in the order in which to start them.
Jobs = Mapping[FoundFile, float]
# Each file with its rows, or with None if it killed every worker that tried it.
Outcomes = Generator[tuple[FoundFile, RecordingRows | None], None, None]

# Opening a file and storing its row take about as long as this much audio.
FILE_OVERHEAD_S = 5.0
WAIT_S = 0.25


class Work(Protocol):
    """The unit of work with its settings and model bound. It is pickled for workers."""

    def __call__(
        self, found: FoundFile, /, *, on_progress: Callable[[float], None] | None
    ) -> RecordingRows: ...


@dataclass(frozen=True)
class Listener:
    """`advanced` hears of seconds done within a file; `waiting` is called at least every WAIT_S of idling."""

    advanced: Callable[[FoundFile, float], None]
    waiting: Callable[[], None]


def can_open(found: FoundFile) -> bool:
    with suppress(OSError), open_bytes(found.path):
        return True
    return False
