"""From mel power to a network's input. It is part of the network, so a model file holds it."""

from collections.abc import Callable

from torch import Tensor

Scaling = Callable[[Tensor], Tensor]

# Below the rounding noise of 16-bit audio in any band, and far above float32's smallest number.
_FLOOR_POWER = 1e-14
_RANGE_DB = 80


def _decibels(mel_power: Tensor) -> Tensor:
    return 10 * mel_power.clamp(min=_FLOOR_POWER).log10()


def unit_decibels(mel_power: Tensor) -> Tensor:
    """Each window's top 80 dB, as in librosa's `power_to_db`, stretched to fill 0 to 1."""
    level_db = _decibels(mel_power)
    level_db = (level_db - level_db.amax(dim=(1, 2), keepdim=True)).clamp(min=-_RANGE_DB)
    lowest_db = level_db.amin(dim=(1, 2), keepdim=True)
    return (level_db - lowest_db) / (-lowest_db).clamp(min=1e-3)


def fixed_decibels(mel_power: Tensor) -> Tensor:
    """Decibels on one scale for all windows, so that gain shows: -60 dBFS is 0, and 20 dB is 1."""
    return (_decibels(mel_power) + 60) / 20
