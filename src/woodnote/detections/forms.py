"""BirdNET's tables in each of their forms, and plain tables like them, as one frame.

A season is millions of rows, in one table or in a hundred thousand. So tables as programs write them are
parsed together by polars, and only one that a person has reshaped goes through `read_table`.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from woodnote.annotations.formats.columns import seconds
from woodnote.annotations.formats.verdicts import may_drop_rows, wrong_rows
from woodnote.errors import WoodnoteError, warn
from woodnote.tables.read import header_key, read_table
from woodnote.tables.sheets import MAX_LINE_CHARACTERS
from woodnote.wording import counted


def _in_seconds(*names: str) -> tuple[str, ...]:
    return tuple(name + unit for name in names for unit in ("", " s", " sec", " seconds"))


_TEXTS = {
    "file": ("begin path", "filepath", "path", "in file", "filename", "begin file", "input", "name"),
    "indir": (),
    "folder": ("input folder",),
    "site": (),
    "scientific": ("scientific name", "sci name", "latin name"),
    "common": ("common name", "com name", "top1match"),
    "label": ("species", "species name", "class"),
}
_TIMES = {
    "start_s": _in_seconds("start", "start time", "begin time", "begin", "offset"),
    "end_s": _in_seconds("end", "end time", "stop"),
    "duration_s": _in_seconds("duration"),
    "file_offset_s": _in_seconds("file offset"),
}
SCORE_NAMES = ("confidence", "top1dist", "probability")
_COLUMNS = {**_TEXTS, **_TIMES, "score": SCORE_NAMES}
_NAMES = ("scientific", "common", "label")
_REQUIRED = ("start_s", "score")
_NO_CALL = "nocall"
_SEGMENT_S = 3.0
_CHUNK_BYTES = 1 << 25
_AUDACITY_ROW = re.compile(r"[\d.]+\t[\d.]+\t[^\t]+(\t|, )[01]\.\d+")
_PER_RECORDING = re.compile(r"\.birdnet\.", re.IGNORECASE)


class Form(NamedTuple):
    """How a program wrote a table. `keys` has each column's key, or a placeholder."""

    separator: str
    keys: tuple[str, ...]
    has_header: bool


_AUDACITY = Form("\t", ("start_s", "end_s", "audacity", "score"), has_header=False)


class Source(NamedTuple):
    """A table of detections: the `form` that a program wrote it in, or else its `cells`."""

    path: Path
    form: Form | None
    cells: pl.DataFrame | None = None


def as_written(path: Path) -> Source | None:
    """The table, if its first line shows that it is as a program wrote it."""
    try:
        with path.open("rb") as file:
            start = file.read(MAX_LINE_CHARACTERS // 10)
        line = start.rpartition(b"\n")[0] or start
        line_text = line.decode("utf-8-sig").partition("\n")[0].removesuffix("\r")
    except (OSError, UnicodeDecodeError):
        return None
    # Audacity's form has no header, so a recording without detections gets an empty file.
    if _AUDACITY_ROW.fullmatch(line_text) or (not start.strip() and _PER_RECORDING.search(path.name)):
        return Source(path, _AUDACITY)
    form = None if "\r" in line_text else _form_of(line_text)
    return Source(path, form) if form else None


@lru_cache(maxsize=64)
def _form_of(header: str) -> Form | None:
    separator = "\t" if "\t" in header else ","
    names = [header_key(name) for name in next(csv.reader([header], delimiter=separator), [])]
    keys = [f"unused {index}" for index in range(len(names))]
    for key, aliases in _COLUMNS.items():
        if found := [names.index(name) for name in map(header_key, (key, *aliases)) if name in names]:
            keys[found[0]] = key
    is_whole = set(keys) >= set(_REQUIRED) and not set(keys).isdisjoint(_NAMES)
    is_judged = any(map(may_drop_rows, names))
    return Form(separator, tuple(keys), has_header=True) if is_whole and not is_judged else None


def as_typed(path: Path) -> Source:
    table = read_table(path, expected=_COLUMNS, required=_REQUIRED)
    if not any(name in table for name in _NAMES):
        raise WoodnoteError(f"{path} has no column of species. Name it 'scientific name' or 'label'.")
    numbers = {key: seconds(table, key) for key in _TIMES if key in table} | {"score": table.numbers("score")}
    cells = pl.DataFrame(
        [pl.Series("line", table.lines, pl.Int64)]
        + [pl.Series(key, table.texts(key), pl.String) for key in _TEXTS if key in table]
        + [pl.Series(key, values, pl.Float64) for key, values in numbers.items()]
    )
    if wrong := wrong_rows(table):
        warn(
            f"Left out {counted(len(wrong), 'row')} of {path}, marked as wrong. If you imported the table "
            "before you marked it, add `replace=True`."
        )
        # Like BirdNET's own empty rows, they still show that their recording was searched.
        is_wrong, names = pl.int_range(pl.len()).is_in(wrong), [name for name in _NAMES if name in cells]
        cells = cells.with_columns(
            pl.when(is_wrong).then(pl.lit(_NO_CALL)).otherwise(name).alias(name) for name in names
        )
    return Source(path, None, cells)


def read_detections(sources: Sequence[Source]) -> pl.DataFrame:
    """`table` is a position in `sources`, and `path` the recording as the row names it, if it does.

    `scientific`, `common`, `start_s`, `end_s` and `score` follow. A row without a name is BirdNET's "nocall".
    """
    frames = [_tidied(cells, sources) for cells in _cells(sources)]
    return pl.concat([_tidied(pl.DataFrame(schema={"table": pl.Int64, "line": pl.Int64}), sources), *frames])


def _cells(sources: Sequence[Source]) -> Iterator[pl.DataFrame]:
    waiting: defaultdict[Form, list[bytes]] = defaultdict(list)
    size = 0
    for number, source in enumerate(sources):
        if source.form is None:
            assert source.cells is not None
            yield source.cells.with_columns(table=pl.lit(number, pl.Int64))
            continue
        for first_line, chunk in _chunks(source.path, source.form):
            # Each row starts with its table and its chunk's first line, so that a message can name both.
            prefix = source.form.separator.join([f"\n{number}", str(first_line), ""]).encode()
            waiting[source.form].append((b"\n" + chunk.removesuffix(b"\n")).replace(b"\n", prefix))
            size += len(chunk)
            if size > _CHUNK_BYTES:
                yield from (_parsed(form, chunks, sources) for form, chunks in waiting.items())
                waiting.clear()
                size = 0
    yield from (_parsed(form, chunks, sources) for form, chunks in waiting.items())


def _chunks(path: Path, form: Form) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            line = 1 + bool(form.has_header and file.readline())
            while chunk := file.read(_CHUNK_BYTES) + file.readline():
                yield line, chunk.removeprefix(b"\xef\xbb\xbf")
                line += chunk.count(b"\n")
    except OSError as error:
        raise WoodnoteError(f"Cannot read {path}: {error.strerror or error}. Check its drive.") from error


def _parsed(form: Form, chunks: list[bytes], sources: Sequence[Source]) -> pl.DataFrame:
    schema = {"table": pl.Int64, "line": pl.Int64} | dict.fromkeys((*form.keys, "surplus"), pl.String)
    try:
        cells = pl.read_csv(
            form.separator.join(schema).encode() + b"".join(chunks),
            separator=form.separator,
            schema=schema,
            quote_char='"' if form.separator == "," else None,
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError as error:
        if len(chunks) > 1:
            return pl.concat(_parsed(form, [chunk], sources) for chunk in chunks)
        path = sources[int(chunks[0].split(form.separator.encode(), 1)[0])].path
        raise WoodnoteError(f"Cannot read {path}: a quote in it does not close. Correct that row.") from error
    return cells.with_columns(pl.col("line") + pl.int_range(pl.len()).over("table", "line"))


def _tidied(cells: pl.DataFrame, sources: Sequence[Source]) -> pl.DataFrame:
    def text(key: str) -> pl.Expr:
        if key not in cells:
            return pl.lit(None, pl.String)
        return pl.col(key).cast(pl.String).str.strip_chars(' \r"').replace("", None)

    def number(key: str) -> pl.Expr:
        return text(key).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)

    # Audacity's form has "Scientific, Common", at first with the score too. Others have "Scientific_Common".
    both = pl.coalesce(
        text("audacity").str.extract_groups(r"^(.*?), (.*?)(?:, ([01]\.\d+))?$")
        if "audacity" in cells
        else text("label").str.extract_groups(r"^(\p{Lu}\p{Ll}+ [\p{Ll} -]+)_(.+)()$")
    )
    start_s = number("file_offset_s" if "file_offset_s" in cells else "start_s")
    length_s = pl.coalesce(number("end_s") - number("start_s"), number("duration_s"), _SEGMENT_S)
    folders = [text(key) for key in ("site", "indir", "folder")]
    rows = cells.select(
        "table",
        "line",
        path=pl.when(text("file").is_not_null()).then(
            pl.concat_str(*folders, text("file"), separator="/", ignore_nulls=True)
        ),
        scientific=pl.coalesce(
            text("scientific"), both.struct[0], text("label") if "common" in cells else None
        ),
        common=pl.coalesce(text("common"), both.struct[1], text("audacity"), text("label")),
        start_s=start_s.round(3),
        end_s=(start_s + length_s).round(3),
        score=pl.coalesce(number("score"), both.struct[2].cast(pl.Float64, strict=False)).cast(pl.Float32),
        typed_start=text("start_s"),
        surplus=text("surplus"),
        lacks_file=text("file").is_null() & ("file" in cells),
    )
    # Tables that were joined end to end repeat their header.
    is_header = pl.col("typed_start").str.contains(r"(?i)^(start|begin|offset)").fill_null(False)
    is_empty = pl.coalesce("typed_start", "scientific", "common").is_null()
    rows = rows.filter(~is_header, ~is_empty)
    _check(rows, sources)
    is_call = pl.coalesce("scientific", "common").str.to_lowercase() != _NO_CALL
    return rows.select(
        "table",
        pl.col("path").cast(pl.Categorical),
        *(pl.when(is_call).then(name).cast(pl.Categorical) for name in ("scientific", "common")),
        "start_s",
        "end_s",
        "score",
    )


def _check(rows: pl.DataFrame, sources: Sequence[Source]) -> None:
    problems = {
        "has more cells than the header. Put quotes around a cell with a comma": pl.col("surplus").is_null(),
        "names no recording": ~pl.col("lacks_file"),
        "names no species": pl.coalesce("scientific", "common").is_not_null(),
        "needs a start in seconds, from 0 up": pl.col("start_s").is_between(0, 1e8),
        "needs an end that is after its start": pl.col("end_s").is_between("start_s", 1e8, closed="right"),
        "needs a score from 0 to 1": pl.col("score").is_between(0, 1),
    }
    for problem, is_good in problems.items():
        for table, line in rows.filter(~is_good.fill_null(False)).select("table", "line").head(1).iter_rows():
            raise WoodnoteError(f"{sources[table].path}, line {line}: the row {problem}.")
