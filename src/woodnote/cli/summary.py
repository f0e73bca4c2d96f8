"""The few lines that end an analysis."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from woodnote.wording import counted, duration

if TYPE_CHECKING:
    from woodnote.analysis.rows import FileRow
    from woodnote.results.reading import Results
    from woodnote.runs.run import RunSummary

_LISTED = 5


def summary_lines(summary: "RunSummary", out: Path) -> Iterator[str]:
    skipped, partial = summary.skipped, summary.partial
    yield (
        f"Found {_files(len(summary.rows))}: {len(summary.rows) - len(skipped):,} analysed, "
        f"{len(skipped):,} skipped."
    )
    if summary.new:
        audio, elapsed = duration(summary.new_s), duration(summary.elapsed_s)
        yield f"  {summary.new:,} new, with {audio} of audio, in {elapsed}."
    if summary.earlier:
        moved = f", of which {summary.moved:,} had moved or been converted" if summary.moved else ""
        yield f"  {summary.earlier:,} already done{moved}."
    yield from problem_lines(summary)
    if max(len(skipped), len(partial)) > _LISTED:
        yield f'To list them all: woodnote export "{out}" --table files --to files.csv'
    if summary.dropped:
        yield f"Removed the rows of {_files(summary.dropped)} that the input no longer holds."
    if kept := summary.others + summary.missing:
        yield f"The results also keep {_files(kept)} from earlier runs."


def batch_lines(summary: "RunSummary") -> Iterator[str]:
    """For a watch, which sees only the latest arrivals."""
    moved = f", {summary.moved:,} moved" if summary.moved else ""
    audio = duration(summary.new_s)
    yield f"Analysed {_files(summary.new)} ({audio}), {len(summary.skipped):,} skipped{moved}."
    yield from problem_lines(summary)


def problem_lines(summary: "RunSummary") -> Iterator[str]:
    if summary.displaced:
        yield (
            f"Another card: {_files(summary.displaced)} had the names of earlier recordings, and another "
            "sound or start. The results hold both cards."
        )
    yield from _listed("Skipped", summary.skipped)
    yield from _listed("Analysed in part, or repaired", summary.partial)


def uncounted_lines(results: "Results") -> Iterator[str]:
    """Files that were analysed and still stay out of summaries or time plots, or need a listen."""
    files = results.files.filter(results.files["status"] != "skipped")
    for reason, count in files["excluded"].drop_nulls().value_counts().sort("excluded").head(_LISTED).rows():
        yield f"Left out of summaries: {_files(count)} ({reason})."
    if count := files["local_start_time"].null_count():
        yield f"Left out of time plots: {_files(count)} with no usable time."
    if count := files["clock_problem"].count():
        yield f"Doubtful clock in {_files(count)}, such as: {files['clock_problem'].drop_nulls()[0]}"
    flags = files["flags"].drop_nulls().str.split(";").explode().str.strip_chars()
    if counts := flags.drop_nulls().value_counts().sort("flags").rows():
        yield f"Flagged: {', '.join(f'{flag} in {_files(count)}' for flag, count in counts)}."


def _listed(title: str, rows: Sequence["FileRow"]) -> Iterator[str]:
    if rows:
        yield f"{title}:"
    # One of each problem comes first, so that a thousand alike do not hide another.
    different = list({row.problem: row for row in reversed(rows)}.values())[::-1]
    for row in list(dict.fromkeys([*different, *rows]))[:_LISTED]:
        yield f"  {row.file}: {row.problem}"
    if len(rows) > _LISTED:
        yield f"  and {len(rows) - _LISTED:,} more"


def _files(count: int) -> str:
    return counted(count, "file")
