"""Made-up surveys with a known answer, for the report's tests and its benchmark."""

from datetime import datetime, timedelta

import numpy as np
from bs4 import BeautifulSoup

import woodnote
from tests.results.factory import SETTINGS, recording, write_results
from woodnote.indices.presets import BAND_COLUMNS, BANDS

FIRST_DAY = datetime(2024, 5, 6)  # a Monday
HABITATS = ("old growth", "secondary", "roadside")


def texts(report, selector):
    """What the page says before any script runs."""
    page = BeautifulSoup(report.read_text(encoding="utf-8").partition("<script")[0], "html.parser")
    return [" ".join(element.get_text(" ").split()) for element in page.select(selector)]


def schedule(
    site, *, days=1, every_min=60, duration_s=60.0, hours=range(24), first=FIRST_DAY, heard=None, **row
):
    """A recorder's files. `heard(start)` gives the keywords of `recording` that depend on the time."""
    starts = (first + timedelta(minutes=minute) for minute in range(0, days * 1440, every_min))
    return [
        recording(
            f"{site}/{start:%Y%m%d_%H%M%S}.wav",
            start=start,
            duration_s=duration_s,
            **row | (heard(start) if heard else {}),
        )
        for start in starts
        if start.hour in hours
    ]


def birds_between(first_hour, end_hour):
    hours = range(first_hour, end_hour + 24 * (end_hour < first_hour))
    return lambda start: {"scores": {"birds": start.hour in hours or start.hour + 24 in hours}}


def habitats(folder, chances, *, hours=lambda spruce: (6, 12), firsts=lambda spruce: [FIRST_DAY], name="S{}"):
    """The report of four oak and four spruce sites, from each label's `chances(spruce, start)`."""
    rng, recordings, rows = np.random.default_rng(0), [], ["site,habitat"]
    for number in range(8):
        spruce = number % 2

        def heard(start, spruce=spruce):
            return {"scores": {label: rng.random(12) < p for label, p in chances(spruce, start).items()}}

        rows.append(f"{name.format(number)},{'spruce' if spruce else 'oak'}")
        for first in firsts(spruce):
            recordings += schedule(name.format(number), days=4, hours=hours(spruce), first=first, heard=heard)
    (folder / "sites.csv").write_text("\n".join(rows))
    return woodnote.report(write_results(folder / "results", recordings), sites=folder / "sites.csv")


def rain_mm(hour):
    """The same showers fall on every site of `forest`."""
    rng = np.random.default_rng([1, hour // 3])
    return round(float(rng.exponential(2)), 1) if rng.random() < 0.12 else 0.0


def wind_m_s(hour):
    return round(float(np.random.default_rng([2, hour // 4]).gamma(2, 1.3)), 1)


def forest(sites, hours):
    """Continuous one-hour files in Hubei, with daily rhythms, weather, gaps and noise in every column."""
    for number in range(hours):
        site, hour = number % sites, number // sites
        hour += 24 * (hour > 60 + 9 * site) * (site % 3)
        yield _forest_hour(site, hour, np.random.default_rng([site, hour]))


def monitoring(sites, years, days):
    """A minute at four times of every third day, in each spring."""
    for site, year, day, hour in np.ndindex(sites, years, days, 4):
        hours = 24 * (365 * year + 3 * day) + (5, 7, 12, 19)[hour]
        yield _forest_hour(site, hours, np.random.default_rng([site, hours]), minutes=1)


def _forest_hour(site, hour, rng, minutes=60):
    count = 12 * minutes
    clock = hour % 24 + np.arange(count) / 720
    day = (clock > 5.2) & (clock < 19.5)
    chorus = np.exp(-(((clock - 6.5) / 1.8) ** 2))
    chances = dict.fromkeys(SETTINGS.labels, 0.01) | {
        "birds": (0.02 + day * (0.3 + 0.65 * chorus)) * (1 - 0.15 * (site % 3)) * rng.uniform(0.7, 1.1),
        "insects": 0.05 + 0.6 * ~day * rng.random(),
        "mammals": 0.04,
        "rain": 0.85 if rain_mm(hour) else 0.003,
        "wind": min((wind_m_s(hour) / 8) ** 4, 0.9),
        "vehicle": day * 0.06 * (site % 3) ** 2,
    }
    chances |= dict.fromkeys(("speech", "mechanical", "footsteps", "aircraft"), 0.002)
    held = {label: rng.random(count) < chance for label, chance in chances.items()}
    held["birds"] &= ~held["vehicle"] | (rng.random(count) < 0.7)
    share = {label: windows.reshape(minutes, 12).mean(axis=1) for label, windows in held.items()}
    weather = share["rain"] + share["wind"]
    ndsi = np.tanh(
        2 * share["birds"]
        + share["insects"]
        - 2 * weather
        - 3 * share["vehicle"]
        + rng.normal(0.1, 0.3, minutes)
    )
    indices = {
        name: 0.4 + 0.3 * share["birds"] + rng.normal(0, 0.1, minutes) for name in SETTINGS.index_columns
    }
    indices |= {
        "ndsi_max": ndsi,
        "ndsi_sum": np.tanh(ndsi + 0.5),
        "level_dbfs": rng.normal(-55 + 20 * weather, 2),
    }
    song = np.exp(-(((np.arange(BANDS) - 22) / 10) ** 2)) * share["birds"][:, None]
    for name, rain_gain in zip(BAND_COLUMNS, (60, 10, 30), strict=True):
        level = 30 + 150 * song + rain_gain * share["rain"][:, None] + rng.normal(0, 15, (minutes, BANDS))
        indices[name] = level.clip(0, 255)
    start = FIRST_DAY + timedelta(hours=hour)
    return recording(
        f"Plot {site + 1:02}/{start:%Y%m%d_%H%M%S}.wav",
        start=start,
        duration_s=60.0 * minutes,
        scores={label: (windows + rng.random(count)) / 2 for label, windows in held.items()},
        indices=indices,
        clock_offset_s=8 * 3600,
    )


def write_forest_tables(folder, sites, hours):
    """The sites table and the weather table of `forest`."""
    places = (31.45, 110.3) + np.random.default_rng(0).random((sites, 2)) * (0.1, 0.2)
    rows = [
        f"Plot {n + 1:02},{latitude:.4f},{longitude:.4f},{HABITATS[n % 3]},{900 + 130 * n}"
        for n, (latitude, longitude) in enumerate(places)
    ]
    readings = [
        f"{FIRST_DAY + timedelta(hours=hour + 1)},{rain_mm(hour)},{wind_m_s(hour)}"
        for hour in range(hours // sites + 49)
    ]
    tables = {
        folder / "sites.csv": ["site,latitude,longitude,habitat,elevation (m)", *rows],
        folder / "weather.csv": ["time,rain (mm),wind speed (m/s)", *readings],
    }
    for path, lines in tables.items():
        path.write_text("\n".join(lines), encoding="utf-8")
    return tuple(tables)
