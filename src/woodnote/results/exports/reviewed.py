"""People's decisions as the plain CSV of labels."""

import polars as pl

from woodnote.annotations.names import in_order
from woodnote.annotations.reviewed import reviewed_clips
from woodnote.annotations.store import Store
from woodnote.errors import WoodnoteError
from woodnote.recordings.discovery import storable


def label_rows(store: Store, reviewer: str | None = None) -> pl.DataFrame:
    """One row for each labelled window: anyone's last word, or one reviewer's."""
    clips = reviewed_clips(store, reviewer)
    if not clips:
        names = ", ".join(sorted({decision.reviewer for decision in store.decisions()}))
        if reviewer and names:
            raise WoodnoteError(f"{store.path} has no labels by {reviewer}. Give --reviewer one of: {names}.")
        raise WoodnoteError(
            f"There are no labels in {store.path}. Mark some windows in `woodnote review` first."
        )
    rows = [
        {
            "file": storable(str(clip.path)),
            "start_s": clip.start_s,
            "end_s": clip.end_s,
            "present": ";".join(in_order(clip.present)) or None,
            "absent": ";".join(in_order(clip.absent)) or None,
            "group": clip.group,
            "reviewer": ";".join(sorted({decision.reviewer for decision in decisions})),
        }
        for clip, decisions in clips.items()
    ]
    return pl.DataFrame(rows, schema_overrides=dict.fromkeys(("present", "absent"), pl.String))
