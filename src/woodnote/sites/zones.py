"""Time zones: by name, by offset or from a position."""

from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from woodnote.tables.values import format_offset, parse_offset, plain, quoted


def parse_zone(text: str) -> tzinfo:
    """From a name such as `Asia/Shanghai`, in any case, or from an offset such as `UTC+8`."""
    try:
        return timezone(timedelta(seconds=parse_offset(text)))
    except ValueError:
        name = _zone_names().get(plain(text).lower().replace(" ", "_"))
    if name is None:
        raise ValueError(f"{quoted(text)} is not a time zone such as Asia/Shanghai, Europe/Paris or UTC+8")
    return ZoneInfo(name)


def zone_at(latitude: float, longitude: float) -> tzinfo | None:
    import tzfpy  # loads the world's borders

    try:
        return ZoneInfo(tzfpy.get_tz(longitude, latitude))
    except (KeyError, ValueError):  # between the map's polygons, or a zone newer than the system's list
        return None


def zone_name(zone: tzinfo) -> str:
    offset = zone.utcoffset(None)
    return (
        str(zone)
        if offset is None or isinstance(zone, ZoneInfo)
        else format_offset(int(offset.total_seconds()))
    )


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
