"""Remake report.png, the README's picture, from the demo or from a report that you name.

python docs/images/remake_report.py [REPORT.html]
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import woodnote

PICTURE = Path(__file__).with_name("report.png")
MAX_BYTES = 250_000
# The findings, the comparison and the shares, without what lies between them.
HIDDEN = """nav, #limits, #contrast-table, figcaption, main > :not(#overview, #comparisons, #heard),
section > :is(h2, .lede, .controls) { display: none }"""


def photograph(report: Path) -> Image.Image:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 1400}, device_scale_factor=1.5)
        page.goto(report.resolve().as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        page.add_style_tag(content=HIDDEN)
        bottom = page.evaluate("document.getElementById('rhythm').getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 0, "width": 1200, "height": bottom + 14}
        return Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True)))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(sys.argv[1]) if sys.argv[1:] else woodnote.demo(scratch).path / "report.html"
        picture = photograph(report).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(PICTURE, optimize=True)
    if PICTURE.stat().st_size > MAX_BYTES:
        sys.exit(f"{PICTURE} is over {MAX_BYTES:,} bytes.")


if __name__ == "__main__":
    main()
