"""Which rows of the sites table may describe each file, going by its folder and its recorder."""

import re
from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from woodnote.sites.table import Deployment, name_key

_SOURCE = ["input_folder", "folder", "recorder", "prefix", "site"]
_ABSOLUTE = re.compile(r"[/\\~]|\.\.|[A-Za-z]:")
# A row that names more of a file's origin describes it better, and so does one that names a nearer folder.
_BY_RECORDER, _BY_DEPTH = 1_000_000, 1000

Parts = tuple[str, ...]


def candidates(files: pl.DataFrame, deployments: list[Deployment]) -> pl.DataFrame:
    """`files`, which have their default sites, once for each `row` that fits, and how well: `fit`."""
    files = files.with_columns(
        prefix=pl.col("file").str.extract(r"(?:^|/)([^/]+?)[-_ ]+\d{4}-?\d\d-?\d\d[^/]*$")
    )
    sources = files.select(_SOURCE).unique().with_row_index("source")
    paths = [
        _parts(f"{root}/{folder}") for root, folder in sources.select("input_folder", "folder").iter_rows()
    ]
    index = _Index(deployments, paths)
    pairs = [
        (source, row, fit)
        for (source, root, _, recorder, prefix, site), path in zip(sources.iter_rows(), paths, strict=True)
        for row, fit in index.rows_for(
            path, len(_parts(root)), {_serial(recorder), _serial(prefix)}, site
        ).items()
    ]
    names_only = not any(row.folder or row.recorder for row in deployments)
    one_of_each = len({row.site for row in deployments}) == sources["site"].n_unique() == 1
    if not pairs and names_only and one_of_each:
        pairs = [(source, row, 0) for source in range(sources.height) for row in range(len(deployments))]
    fits = pl.DataFrame(pairs, schema={"source": pl.UInt32, "row": pl.Int64, "fit": pl.Int64}, orient="row")
    return files.join(sources.join(fits, on="source"), on=_SOURCE, nulls_equal=True).drop("site")


class _Index:
    """The rows by the last name in their folder and by recorder, so that a look-up is quick."""

    def __init__(self, deployments: list[Deployment], paths: list[Parts]) -> None:
        self._recorders = [_serial(row.recorder) for row in deployments]
        self._by_folder: dict[Parts, list[int]] = defaultdict(list)
        self._by_recorder: dict[str | None, list[int]] = defaultdict(list)
        self._by_site: dict[str, list[int]] = defaultdict(list)
        present = {run for path in set(paths) for _, run in _runs(path)}
        for number, row in enumerate(deployments):
            if row.folder:
                parts = _parts(row.folder)
                # A full path may be that of another computer or drive, of which only the end is the same.
                while _ABSOLUTE.match(row.folder) and len(parts) > 1 and parts not in present:
                    parts = parts[1:]
                self._by_folder[parts].append(number)
            elif row.recorder:
                self._by_recorder[self._recorders[number]].append(number)
            else:
                self._by_site[name_key(row.site)].append(number)

    def rows_for(self, path: Parts, root_depth: int, recorders: set[str | None], site: str) -> dict[int, int]:
        fits = {row: 0 for name in (*recorders, name_key(site)) for row in self._by_site.get(name or "", ())}
        for depth in range(max(root_depth, 1), len(path) + 1):
            fits.update(dict.fromkeys(self._by_site.get(path[depth - 1], ()), depth * _BY_DEPTH))
        for recorder in recorders:
            fits.update(dict.fromkeys(self._by_recorder.get(recorder, ()), _BY_RECORDER))
        for depth, run in [(0, ()), *_runs(path)]:
            for row in self._by_folder.get(run, ()):
                recorder = self._recorders[row]
                # A file that names no recorder is not thereby from another one.
                if recorder is None or recorder in recorders or recorders == {None}:
                    named = recorder is not None and recorder in recorders
                    fits[row] = named * _BY_RECORDER + depth * _BY_DEPTH + len(run)
        return fits


def _runs(path: Parts) -> Iterator[tuple[int, Parts]]:
    """Each run of neighbouring folders in `path`, with the depth at which it ends."""
    for end in range(1, len(path) + 1):
        for start in range(end):
            yield end, path[start:end]


def _parts(path: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", name_key(path)) if part not in ("", ".", "*"))


def _serial(recorder: str | None) -> str | None:
    """A spreadsheet drops the leading zeros of a serial number."""
    if not recorder:
        return None
    return (recorder.lstrip("0") or "0") if recorder.isdecimal() else name_key(recorder)
