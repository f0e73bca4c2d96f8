"""The one interface through which audio becomes rows, for the command, a cluster and an array alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from woodnote.analysis.rows import Columns
from woodnote.analysis.settings import Settings
from woodnote.analysis.windows import Window
from woodnote.columns import Table
from woodnote.recordings.audio import Block


@dataclass(frozen=True)
class Source:
    """What is known of the audio before it is read. `rate_hz` is its own rate."""

    settings: Settings
    rate_hz: int
    start_clock: datetime | None = None


class Rows(ABC):
    """One analyzer's rows of one recording, gathered as its windows pass."""

    def listen(self, blocks: Iterable[Block]) -> Iterable[Block]:
        """Pass on the recording's blocks at its own rate, before they become windows."""
        return blocks

    @abstractmethod
    def add(self, window: Window) -> None: ...

    @abstractmethod
    def finish(self, duration_s: float) -> Columns:
        """The table's columns, but for `file_id` and `file`. No rows may be no columns."""


class Analyzer(Protocol):
    """Declares a table, and fills it for each recording. It is pickled for workers."""

    def table(self, settings: Settings) -> Table: ...

    def start(self, source: Source) -> Rows: ...
