"""What an export is asked for."""

from dataclasses import dataclass
from pathlib import Path

from woodnote.errors import WoodnoteError
from woodnote.results.reading import Results
from woodnote.results.selection import Selection


@dataclass(frozen=True)
class Request:
    """`audio` is a folder that the recordings have moved to."""

    results: Results
    to: Path
    labels: tuple[str, ...]
    selection: Selection
    audio: Path | None

    def needs_folder(self) -> None:
        if self.to.is_file() or self.to.suffix.lower() in (".csv", ".parquet", ".wav"):
            raise WoodnoteError(f"This export is many files, and {self.to} names one. Give `to=` a folder.")
