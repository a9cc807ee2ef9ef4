"""Photograph the server's page for the docs, with the `chromium` on PATH.

python -m benchmarks.server.screenshot [-o docs/images/page.png] [--width N] [--dark]
"""

from __future__ import annotations

import argparse
import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from benchmarks.server.load import serving

ROOT = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs/images/page.png")
    parser.add_argument("--width", type=int, default=1240)
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    sys.path.append(str(ROOT / "tests"))
    from browser import FLAGS

    with serving("-m", "en-fast") as (port, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(
            viewport={"width": options.width, "height": 940},
            color_scheme="dark" if options.dark else "light",
        )
        page.set_default_timeout(120_000)
        page.goto(f"http://127.0.0.1:{port}")
        page.get_by_role("button", name="relative clauses").click()
        page.locator("mark").wait_for()
        page.locator('.dependency [data-word="7"]').hover()
        picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
    picture.convert("RGB").quantize(255, Image.Quantize.FASTOCTREE).save(
        options.output, optimize=True
    )


if __name__ == "__main__":
    main()
