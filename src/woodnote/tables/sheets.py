"""A file as rows of text cells: CSV with any usual separator, or an Excel workbook."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from woodnote.errors import WoodnoteError

MAX_FILE_BYTES = 64_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_LINES = 1_000_000
MAX_LINE_CHARACTERS = 100_000
MAX_COLUMNS = 1000
MAX_CELLS = 10_000_000
MAX_SHEETS = 50

FORMULA_STARTS = "=+-@\t\r"
SEPARATORS = "\t;,|"
_SAVE_AGAIN = 'Open it in your spreadsheet or editor, and save it as "CSV UTF-8", UTF-8 text or .xlsx.'
_END = "\ufdd0"  # a non-character, appended to see whether a quote swallows the rest of the file


class Row(NamedTuple):
    line: int
    cells: list[str]


class Sheet(NamedTuple):
    """One way to see a file: a worksheet, or the text split at `separator`. The rows are read on demand."""

    separator: str | None
    rows: Iterator[Row]


def read_sheets(path: Path) -> list[Sheet]:
    """Each way to see the file. Empty rows, empty cells at a row's end and outer spaces are left out."""
    content = _content(path)
    if content.startswith(b"PK\x03\x04"):
        return [Sheet(None, _tidy(path, rows)) for rows in _worksheets(path, content)]
    if b"\0" in content:
        raise WoodnoteError(f"{path} is neither UTF-8 text nor an .xlsx workbook. {_SAVE_AGAIN}")
    try:
        # A file does not say which code page it is in, and a guess garbles names without an error.
        lines = _lines(path, content.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise WoodnoteError(
            f"{path}, line {line}: the text is in an encoding other than UTF-8, so its letters and signs are "
            f"ambiguous. {_SAVE_AGAIN}"
        ) from error
    return [Sheet(separator, _tidy(path, _split(path, lines, separator))) for separator in SEPARATORS]


def too_large(path: Path, limit: str) -> WoodnoteError:
    return WoodnoteError(
        f"{path} is too large: a table may have {limit}. Remove what is not needed, or split it."
    )


def _content(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise WoodnoteError(f"There is no file {path}. Check the spelling.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise too_large(path, f"{MAX_FILE_BYTES // 10**6} MB")
        return path.read_bytes()
    except OSError as error:
        raise WoodnoteError(
            f"Cannot read {path}: {error.strerror or error}. Check that you may read it and that no other "
            "program has locked it."
        ) from error


def _lines(path: Path, text: str) -> list[str]:
    """Measured before they are split into cells, which takes many times their size."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n", MAX_LINES)
    if len(lines) > MAX_LINES or max(map(len, lines)) > MAX_LINE_CHARACTERS:
        raise too_large(path, f"{MAX_LINES:,} rows of {MAX_LINE_CHARACTERS:,} characters")
    return lines


def _split(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    ended = chain((text + "\n" for text in lines), [_END])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                break
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:  # a cell beyond the module's limit of 128 KB
        pass
    raise WoodnoteError(
        f'{path}, line {line}: a quote (") is not closed, or a cell is too long. Correct that line.'
    )


def _tidy(path: Path, rows: Iterable[Row]) -> Iterator[Row]:
    count = 0
    for line, raw in rows:
        count += len(raw)
        if line > MAX_LINES or count > MAX_CELLS:
            raise too_large(path, f"{MAX_LINES:,} rows and {MAX_CELLS:,} cells")
        cells = [_text(cell) for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > MAX_COLUMNS:
            raise too_large(path, f"{MAX_COLUMNS:,} columns")
        if cells:
            yield Row(line, cells)


def _text(cell: str) -> str:
    """Without outer spaces, seen or unseen, and without the apostrophe that keeps a formula as text."""
    cell = cell.strip().strip("\ufeff\u200b\x1a")
    return cell[1:] if cell[:1] == "'" and cell[1:2] and cell[1] in FORMULA_STARTS else cell


def _worksheets(path: Path, content: bytes) -> list[Iterator[Row]]:
    import openpyxl

    def unreadable(error: Exception) -> WoodnoteError:
        return WoodnoteError(
            f"{path} is not an Excel workbook that Woodnote can read ({error}). {_SAVE_AGAIN}"
        )

    def rows(sheet: Any) -> Iterator[Row]:
        try:
            sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
            for line, cells in enumerate(sheet.iter_rows(), start=1):
                yield Row(line, [_shown(cell) for cell in cells])
        except Exception as error:
            raise unreadable(error) from error

    # A damaged workbook surfaces as nearly any exception of the zip and XML layers.
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked <= MAX_UNPACKED_BYTES:
            with warnings.catch_warnings(action="ignore"):  # of styles and drop-down lists that it drops
                book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return [rows(sheet) for sheet in book.worksheets[:MAX_SHEETS] if sheet.sheet_state == "visible"]
    except Exception as error:
        raise unreadable(error) from error
    raise too_large(path, f"{MAX_UNPACKED_BYTES // 10**6} MB when unpacked")


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        only_date = "h" not in cell.number_format.lower() and value.time() == datetime.min.time()
        return date.isoformat(value) if only_date else str(value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
