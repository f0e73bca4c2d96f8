"""Numbers and UTC offsets as people type them. A ValueError says what is wrong with the text."""

import math
import re
import unicodedata

# What spreadsheets, R and weather stations write for "no value".
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "---", "–", "—", "?"})

_DASHES = str.maketrans("−–—", "---")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_OFFSET = re.compile(r"(?:UTC|GMT|Z)?(?:([+-]?)(\d{1,2})(?::?([0-5]\d)(?::00)?|[.,](\d{1,2}))?H?)?", re.ASCII)
_MAX_OFFSET_S = 14 * 3600


def plain(text: str) -> str:
    """`text` with the typographer's dashes, spaces and full-width digits as their ASCII forms."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFKC", text).translate(_DASHES).strip()


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


def parse_number(text: str, *, decimal_mark: str | None = None) -> float:
    """A finite number, with a decimal point or comma and any grouping of thousands.

    A lone mark before three digits (`1,234`) is the decimal mark, unless `decimal_mark` is the other one.
    """
    digits = plain(text)
    if grouped := _GROUPED.fullmatch(digits):
        mark = grouped[1]
        lone = mark in ".," and digits.count(".") + digits.count(",") == 1
        if not lone or decimal_mark not in (None, mark):
            digits = digits.replace(mark, "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or "_" in digits:
        raise ValueError(f"{quoted(text)} is not a number")
    return number


def parse_offset(text: str) -> int:
    """Seconds east of UTC, from `UTC+8`, `-03:30`, `+0100`, `Z`, or hours such as `5.5`."""
    compact = plain(text).replace(" ", "").upper()
    if compact and (found := _OFFSET.fullmatch(compact)):
        sign, hours, minutes, decimals = found.groups()
        seconds = round(float(f"{hours or 0}.{decimals or 0}") * 3600) + int(minutes or 0) * 60
        if seconds <= _MAX_OFFSET_S and seconds % 900 == 0:
            return -seconds if sign == "-" else seconds
    raise ValueError(f"{quoted(text)} is not an offset from UTC such as UTC+8, -03:30 or 0")


def format_offset(offset_s: int) -> str:
    """`UTC+08:00`, or `UTC` alone."""
    hours, minutes = divmod(abs(offset_s) // 60, 60)
    return f"UTC{'-' if offset_s < 0 else '+'}{hours:02}:{minutes:02}" if offset_s else "UTC"


def quoted(text: str) -> str:
    """A cell for a message: on one line, and not too long."""
    return repr(text if len(text) <= 60 else text[:59] + "…")
