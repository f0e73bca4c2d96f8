"""The time of each row of a station's table, from one column or several, and its offset from UTC."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

import polars as pl

from woodnote.errors import WoodnoteError
from woodnote.tables.dates import parse_times
from woodnote.tables.read import Table
from woodnote.tables.values import CellError, parse_offset, plain
from woodnote.weather.columns import UTC_COLUMNS

_STATED_OFFSET = re.compile(r"(?:UTC|GMT) ?(?:[+-] ?\d{1,2}(?::?\d\d|\.\d+)?)?(?![A-Z])", re.IGNORECASE)


def time_keys(table: Table) -> list[str]:
    """The columns that give a row's time, the date's first."""
    if "timestamp" in table:
        return ["timestamp"]
    of_day = ["time"] if "time" in table else [key for key in ("hour", "minute") if key in table]
    if "date" in table:
        return ["date", *of_day]
    if all(key in table for key in ("year", "month", "day")):
        return ["year", "month", "day", *of_day]
    if "time" in table:
        return ["time"]
    raise WoodnoteError(
        f"{table.path} has no column of dates. Name it 'time', or give two columns named 'date' and 'time'."
    )


def read_stamps(table: Table) -> list[datetime | None]:
    keys = time_keys(table)
    of_date = [key for key in keys if key not in ("time", "hour", "minute")] or keys
    dates = ["-".join(filter(None, cells)) for cells in zip(*map(table.texts, of_date), strict=True)]
    if of_day := keys[len(of_date) :]:
        # A date may be typed once, beside the first reading of its day.
        dates = (
            pl.Series([date or None for date in dates], dtype=pl.String)
            .forward_fill()
            .fill_null("")
            .to_list()
        )
        times = [_time_of_day(":".join(cells)) for cells in zip(*map(table.texts, of_day), strict=True)]
        dates = [_joined(date, time) for date, time in zip(dates, times, strict=True)]
    # Davis stations write 1:30p for 1:30 pm.
    stamps = [re.sub(r"(?<=:\d\d) ?([ap])$", r" \1m", stamp) for stamp in dates]
    return table.parsed(keys[0], lambda _: parse_times(stamps))


def _time_of_day(text: str) -> str:
    """Hours alone, 0630 and 6:5 become times that the reader of dates knows."""
    if found := re.fullmatch(r"(\d{1,2}):(\d)|(\d{1,2})(\d\d)(?: ?UTC)?|(\d{1,2})", plain(text)):
        hour, minute, *_ = [*filter(None, found.groups()), "0"]
        return f"{hour}:{minute:0>2}"
    if re.fullmatch(r"0[.,]\d+", text):  # a spreadsheet's fraction of a day
        return "{}:{:02}".format(*divmod(round(float(text.replace(",", ".")) * 1440), 60))
    return text


def _joined(date: str, time: str) -> str:
    if len(re.findall(r"\d+", time)) > 4 and len(time) > 15:  # the column of times has the date too
        return time
    day = re.sub(r"[ T]0?0:00(?::00)?$", "", date)
    if day.isdecimal():  # 20240531, or a spreadsheet's count of days
        with suppress(CellError):
            day = f"{parse_times([day])[0]:%Y-%m-%d}"
    return f"{day} {time}".strip()


def stated_offset_s(table: Table, below_header: list[list[str]]) -> int | None:
    """The offset of all the rows, from a time column's name or unit, or from above the header."""
    keys = time_keys(table)
    if any(table.name(key).upper() in UTC_COLUMNS for key in keys):
        return 0
    above = table.preamble
    for names, values in pairwise(above):
        # Open-Meteo has a small table of its own there.
        seconds = dict(zip(names, values, strict=False)).get("utc_offset_seconds", "")
        if re.fullmatch(r"-?[0-9]{1,5}", seconds):
            return int(seconds)
    texts = [row[table.columns[key]] for row in (table.header, *below_header) for key in keys]
    texts += [line for row in above if re.search("time|zone", line := " ".join(row), re.IGNORECASE)]
    for text in texts:
        if found := _STATED_OFFSET.search(plain(text)):
            try:
                return parse_offset(found[0])
            except ValueError as error:
                raise WoodnoteError(f"{table.path}: {error}. Correct it in the header.") from error
    return None
