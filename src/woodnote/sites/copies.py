"""Finding the files that hold the same recording as another."""

import polars as pl

from woodnote.recordings.names import SERIAL

_LOSSY = ["mp3", "ogg", "oga", "opus", "m4a", "aac", "wma"]
_SAME_LENGTH_S = 0.25  # lossy encoders pad


def with_copies(files: pl.DataFrame) -> pl.DataFrame:
    """Add `copy_of`: the `file_id` of the file that stands for this one, or null.

    A copy has the same samples and either the same start or none. Or it is the same recorder's same moment
    in another format; without a serial number, the same name in the same folder tells the recorder.
    """
    ranked = _best_first(files.filter(pl.col("status") != "skipped"))
    content = pl.coalesce(pl.format("{} {}", "audio_checksum", "duration_s"), "recording_id", "file_id")
    ranked = ranked.with_columns(content=content, stem=pl.col("file").str.replace(r"\.[^./]*$", ""))
    ranked = ranked.with_columns(serial=pl.when(pl.col("recorder").str.contains(SERIAL)).then("recorder"))
    first = pl.col("file_id").first()
    same_samples = (
        pl.when(pl.col("start_clock").is_null())
        .then(first.over("content"))
        .otherwise(first.over("content", "start_clock"))
    )
    original = pl.col("original")
    ranked = ranked.with_columns(original=same_samples)
    for source in (["serial"], ["input_folder", "stem"]):
        ranked = ranked.with_columns(converted_from=_converted_from([*source, "start_clock"]))
        # Copies of a converted file follow it to its original.
        ranked = ranked.with_columns(
            original=pl.coalesce(pl.col("converted_from").first().over(original), original)
        )
    copies = ranked.filter(original != pl.col("file_id")).select("file_id", copy_of=original)
    return files.join(copies, on="file_id", how="left", maintain_order="left")


def _best_first(files: pl.DataFrame) -> pl.DataFrame:
    """The original is the file that is whole and knows the most, and then the one nearest the top."""
    suffix = pl.col("file").str.extract(r"\.([^./]*)$").str.to_lowercase().fill_null("")
    return files.with_columns(suffix=suffix).sort(
        pl.col("status") != "ok",
        pl.col("start_clock").is_null(),
        pl.col("suffix").is_in(_LOSSY),
        "unlisted",
        pl.col("clock_offset_s").is_null(),
        pl.col("recorder").is_null(),
        pl.format("{}/{}", "input_folder", "file").str.count_matches(r"(?i)copy|backup"),
        pl.col("suffix") != "wav",
        pl.col("file").str.len_chars(),
        "input_folder",
        "file",
    )


def _converted_from(moment: list[str]) -> pl.Expr:
    def best(column: str) -> pl.Expr:
        return pl.col(column).first().over(moment)

    longer_s = pl.col("duration_s") - best("duration_s")
    same_length = (longer_s <= _SAME_LENGTH_S) & ((longer_s >= -_SAME_LENGTH_S) | (pl.col("status") != "ok"))
    known = pl.all_horizontal(pl.col(moment).is_not_null())
    return pl.when(known & same_length & (pl.col("suffix") != best("suffix"))).then(best("original"))
