"""Sunrise and sunset on a site's clock."""

from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone

from astral import Observer
from astral.sun import sunrise, sunset


def sun_times(
    day: date, latitude: float, longitude: float, utc_offset_s: int
) -> tuple[datetime | None, datetime | None]:
    """Sunrise and sunset as naive times at that offset. Each is None on a day without it, near the poles."""
    observer, clock = Observer(latitude, longitude), timezone(timedelta(seconds=utc_offset_s))

    def moment(event: Callable[..., datetime]) -> datetime | None:
        try:
            return event(observer, day, clock).replace(tzinfo=None)
        except ValueError:
            return None

    return moment(sunrise), moment(sunset)
