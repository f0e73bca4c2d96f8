"""What an analyzer declares."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""
    meaning: str = ""
    title: str = ""
