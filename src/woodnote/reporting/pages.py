"""The Jinja environment and the look that all of Woodnote's pages share."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from woodnote.storage import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#009e73", "#0072b2", "#d55e00", "#e69f00", "#56b4e9", "#cc79a7", "#000000", "#f0e442")


def asset(name: str) -> Markup:
    """A file of reporting/assets, to be written into a page as it is."""
    return Markup((files("woodnote.reporting") / "assets" / name).read_text(encoding="utf-8"))


def percent(share: float | None) -> str:
    """A share as a whole percentage that never rounds "some" to 0% or "nearly all" to 100%."""
    if share is None or share != share:
        return "–"
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 36_000 else f"{seconds / 3600:,.0f} h"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


environment = Environment(
    loader=PackageLoader("woodnote.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals["asset"] = asset
environment.filters.update(percent=percent, duration=duration, counted=counted)


def write_page(path: Path, template: str, /, **context: Any) -> Path:
    """Fill a template of reporting/templates and put it at `path` in one step."""
    html = environment.get_template(template).render(context)
    with replacing(path) as partial:
        partial.write_text(html, encoding="utf-8", errors="replace")
    return path
