"""The settings that decide what a run stores. Rows made with different settings never mix."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Self

from woodnote.errors import WoodnoteError
from woodnote.indices.presets import DEFAULT_PRESET, PRESETS
from woodnote.taxonomy import standard_groups

if TYPE_CHECKING:
    from woodnote.model.model import Model

MIN_INTERVAL_S = 1.0
MAX_INTERVAL_S = 86_400.0


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Two runs with equal settings give equal rows. Channels count from 1."""

    indices: str = DEFAULT_PRESET
    index_seconds: float = PRESETS[DEFAULT_PRESET].default_interval_s
    index_every: float | None = None
    denoise: bool = False
    channel: int | None = None
    model_fingerprint: str
    # A renamed model file gives the same rows.
    model_name: str = field(compare=False)
    labels: tuple[str, ...]
    thresholds: dict[str, float] = field(hash=False)
    # Groups are applied on reading, so they change no row.
    groups: dict[str, str] = field(default_factory=dict, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", standard_groups(self.labels) | self.groups)
        if self.indices not in PRESETS:
            raise WoodnoteError(f"`indices=` is {self.indices!r}. Choose {' or '.join(PRESETS)}.")
        if self.channel is not None and self.channel < 1:
            raise WoodnoteError(f"`channel=` is {self.channel}. Channels count from 1, which is the left.")
        for option, seconds in (
            ("`index_seconds=`", self.index_seconds),
            ("`index_every=`", self.index_every),
        ):
            if seconds is not None and not MIN_INTERVAL_S <= seconds <= MAX_INTERVAL_S:
                raise WoodnoteError(
                    f"{option} is {seconds:g}. Give seconds from {MIN_INTERVAL_S:g} to {MAX_INTERVAL_S:g}."
                )
        if self.index_every is not None and self.index_every < self.index_seconds:
            raise WoodnoteError(
                f"Intervals of {self.index_seconds:g} s every {self.index_every:g} s would overlap. "
                "Make `index_every=` at least as long as `index_seconds=`."
            )

    @classmethod
    def for_model(
        cls,
        model: "Model",
        *,
        indices: str = DEFAULT_PRESET,
        index_seconds: float | None = None,
        index_every: float | None = None,
        denoise: bool = False,
        channel: int | None = None,
    ) -> Self:
        """Settings from a user's options. Without `index_seconds`, the preset's own length applies."""
        if index_seconds is None:
            default_s = PRESETS.get(indices, PRESETS[DEFAULT_PRESET]).default_interval_s
            index_seconds = min(default_s, max(index_every or math.inf, MIN_INTERVAL_S))
        return cls(
            indices=indices,
            index_seconds=float(index_seconds),
            index_every=None if index_every is None else float(index_every),
            denoise=denoise,
            channel=channel,
            model_fingerprint=model.fingerprint,
            model_name=model.name,
            labels=tuple(model.labels),
            thresholds={label: float(model.thresholds[label]) for label in model.labels},
            groups=dict(model.groups),
        )

    @property
    def index_columns(self) -> tuple[str, ...]:
        """The indices that this run's preset gives, the level included."""
        return tuple(column.name for column in PRESETS[self.indices].columns)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        try:
            stored = json.loads(text)
            thresholds = {str(label): float(stored["thresholds"][label]) for label in stored["labels"]}
            return cls(**stored | {"labels": tuple(thresholds), "thresholds": thresholds})
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
            raise WoodnoteError(
                f"The stored settings are damaged ({error}). Analyse into a new results folder."
            ) from error
