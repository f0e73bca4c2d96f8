"""The site of a recording that no sites table places: its folder's name."""

import re

import polars as pl

_MONTH = (
    r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
)
_YEAR = r"(?:19|20)\d\d"
_DAY = rf"{_YEAR}(?:[-_. ]?[01]\d(?:[-_. ]?[0-3]\d)?)?|[0-3]?\d[-_.][0-3]?\d[-_.](?:{_YEAR}|\d\d)"
_DATE = re.compile(
    rf"(?:{_DAY})(?:[-_ t]\d\d[-:]?\d\d(?:[-:]?\d\d)?|[-_ ]+(?:{_DAY}))?|{_YEAR}-\d\d?-\d\d?"
    rf"|(?:\d\d?[-_ ]?)?{_MONTH}[-_ ]?{_YEAR}|{_YEAR}[-_ ]?{_MONTH}",
    re.IGNORECASE,
)
_MONTH_OR_DAY = re.compile(rf"[0-3]?\d|{_MONTH}", re.IGNORECASE)
# Song Meter's, the handhelds', Swift's daily folders and BAR-LT's folder for each day's schedule.
_RECORDERS_OWN = re.compile(
    r"data\d?|audio|wavs?|flac|stereo|4ch|mtr|music|record(?:ings)?|folder\d\d|zoom\d{4}"
    rf"|swift\w*_{_YEAR}-\d\d-\d\d|{_YEAR}[01]\d[0-3]\d_.*\[.*\]",
    re.IGNORECASE,
)


def with_default_sites(files: pl.DataFrame) -> pl.DataFrame:
    """Add `site` to files that have their `folder` below the input folder, and `copy_of`."""
    folders = files.select("input_folder", "folder").unique()
    paths = [_site_folder(*row) for row in folders.iter_rows()]
    folders = folders.with_columns(_path=pl.Series(paths, dtype=pl.String))
    files = files.join(folders, on=["input_folder", "folder"], how="left", maintain_order="left")
    # A file that could not be read may lack its serial number, or show only the prefix of its name.
    sound = (pl.col("status") != "skipped") & pl.col("copy_of").is_null()
    recorder = pl.when(sound.any().over("_path", "recorder")).then("recorder")
    several = recorder.drop_nulls().n_unique().over("_path") > 1
    spans = files.group_by("_path").agg(
        first=pl.col("start_clock").filter(sound).min(), last=pl.col("start_clock").filter(sound).max()
    )
    name = pl.col("_path").replace_strict(_names(spans), return_dtype=pl.String, default=None)
    site = (
        pl.when(several & recorder.is_not_null()).then(pl.format("{} ({})", name, recorder)).otherwise(name)
    )
    return files.with_columns(site=site).drop("_path")


def _site_folder(input_folder: str, below: str) -> str:
    """The nearest folder, up to the input folder, that is not named after a date or by a recorder."""
    # Results made on Windows may be read anywhere.
    root = (input_folder if input_folder.startswith("/") else input_folder.replace("\\", "/")).rstrip("/")
    parts = below.split("/") if below else []
    dated = False
    last = 0
    for depth, part in enumerate(parts, start=1):
        dated = bool(_DATE.fullmatch(part) or (dated and _MONTH_OR_DAY.fullmatch(part)))
        if not dated and not _RECORDERS_OWN.fullmatch(part):
            last = depth
    return "/".join([root, *parts[:last]])


def _names(spans: pl.DataFrame) -> dict[str, str]:
    """Folders of one name are one site, as in `2023/ridge` and `2024/ridge`, unless they recorded at once."""
    names = {}
    spans = spans.with_columns(name=pl.col("_path").str.split("/").list.last()).sort("first")
    for (name,), alike in spans.group_by("name"):
        paths = alike["_path"].to_list()
        depth = 1
        if (alike["first"] <= alike["last"].cum_max().shift()).any():
            while len({_tail(path, depth) for path in paths}) < len(paths):
                depth += 1
        names.update({path: _tail(path, depth) if name else "recordings" for path in paths})
    return names


def _tail(path: str, depth: int) -> str:
    return "/".join(path.split("/")[-depth:])
