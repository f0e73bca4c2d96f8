"""A simulated survey: six recorders in one forest, three of them at its edge, where fewer birds sing."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import soundfile

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.simulation import animals, surroundings
from woodnote.sites.sun import sun_times
from woodnote.storage import replacing
from woodnote.tables.values import format_offset
from woodnote.tables.write import write_csv

FIRST_DAY = datetime(2024, 6, 3)
DAYS = 3
RECORDING_S = 10
SITES_TABLE, WEATHER_TABLE = "sites.csv", "station.csv"

_SAMPLES = RECORDING_S * RATE_HZ
_TAKES = 8
_HOUR = timedelta(hours=1)
_TIMEZONE, _UTC_OFFSET_S = "Europe/Paris", 7200
# In hours from the first midnight.
_RAIN_HOURS = range(13, 18)
_WIND_HOURS = range(24 + 11, 24 + 17)


@dataclass(frozen=True)
class SimulatedSite:
    name: str
    recorder: str
    habitat: str
    latitude: float
    longitude: float
    dawn_singers: int
    day_singers: int
    has_road: bool
    flat_battery_hours: range = range(0)


SITES = (
    SimulatedSite("Simulated beech", "SIM01", "interior", 46.52, 5.91, 4, 3, False),
    SimulatedSite("Simulated fir", "SIM02", "interior", 46.53, 5.93, 4, 3, False, range(48 + 9, 48 + 14)),
    SimulatedSite("Simulated oak", "SIM03", "interior", 46.515, 5.925, 5, 4, False),
    SimulatedSite("Simulated clearing", "SIM04", "edge", 46.505, 5.90, 2, 0, False),
    SimulatedSite("Simulated meadow", "SIM05", "edge", 46.535, 5.95, 2, 0, False),
    SimulatedSite("Simulated roadside", "SIM06", "edge", 46.50, 5.94, 2, 0, True),
)


def write_deployment(folder: Path, on_progress: Callable[[float, float], None]) -> None:
    """Write each site's hourly recordings and the two tables, except those that are there already."""
    slots = [
        (site, hour) for site in SITES for hour in range(24 * DAYS) if hour not in site.flat_battery_hours
    ]
    for done, (site, hour) in enumerate(slots, 1):
        path = folder / site.name / f"{site.recorder}_{FIRST_DAY + hour * _HOUR:%Y%m%d_%H%M%S}.flac"
        if not path.exists():
            with replacing(path) as partial, partial.open("wb") as file:
                soundfile.write(file, soundscape(site, hour), RATE_HZ, "PCM_16", format="FLAC")
        on_progress(done, len(slots))
    tables = {SITES_TABLE: map(_site_row, SITES), WEATHER_TABLE: map(_station_row, range(24 * DAYS))}
    for name, rows in tables.items():
        if not (folder / name).exists():
            write_csv(pl.DataFrame(list(rows)), folder / name)


def _site_row(site: SimulatedSite) -> dict[str, str | float]:
    return {
        "site": site.name,
        "folder": site.name,
        "latitude": site.latitude,
        "longitude": site.longitude,
        "timezone": _TIMEZONE,
        "clock offset": format_offset(_UTC_OFFSET_S),
        "habitat": site.habitat,
    }


def _station_row(hour: int) -> dict[str, str | float]:
    """A station stamps each hour's readings with its end."""
    random = np.random.default_rng(hour)
    return {
        "time": f"{FIRST_DAY + (hour + 1) * _HOUR:%Y-%m-%d %H:%M}",
        "rain (mm)": round(random.uniform(1, 5) * (hour in _RAIN_HOURS), 1),
        "wind speed (m/s)": round(random.uniform(0.2, 2) + 6 * (hour in _WIND_HOURS), 1),
    }


@cache
def _take(source: Callable[..., Floats], number: int, **options: float) -> Floats:
    """Synthesis is slow, so each sound is made in a few takes, which the recordings mix in their own ways."""
    return source(np.random.default_rng(number), _SAMPLES, **options)


def soundscape(site: SimulatedSite, hour: int) -> Floats:
    """What a site's recorder hears at an hour from the first midnight. It is the same on every call."""
    random = np.random.default_rng([SITES.index(site), hour])
    time = FIRST_DAY + hour * _HOUR
    sunrise, sunset = sun_times(time.date(), site.latitude, site.longitude, _UTC_OFFSET_S)
    assert sunrise and sunset
    after_sunrise_h, after_sunset_h = (time - sunrise) / _HOUR, (time - sunset) / _HOUR
    is_day = after_sunrise_h > -1 and after_sunset_h < 0.5
    is_wet = hour in _RAIN_HOURS

    def take(source: Callable[..., Floats], **options: float) -> Floats:
        return np.roll(_take(source, int(random.integers(_TAKES)), **options), random.integers(_SAMPLES))

    sound = take(surroundings.stillness)
    if is_day and not is_wet:
        chorus = np.exp(-(((after_sunrise_h - 0.7) / 2.3) ** 2)) + 0.4 * np.exp(-((after_sunset_h + 1) ** 2))
        for _ in range(round(site.dawn_singers * chorus) + site.day_singers):
            sound += take(animals.bird, pause_s=2 if chorus > 0.4 else 14)
    # Insects start at dusk, and stop as the night grows cold.
    if after_sunset_h > -1 or after_sunrise_h < -4:
        sound += take(animals.insects, count=3)
    if is_wet:
        sound += take(surroundings.rain)
    if hour in _WIND_HOURS:
        sound += take(surroundings.wind)
    traffic = 1 if time.hour in (7, 8, 17, 18) else 0.4 if is_day else 0.05
    if site.has_road and random.random() < traffic:
        sound += take(surroundings.car)
    return sound
