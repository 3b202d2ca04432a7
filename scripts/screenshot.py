"""Make docs/workbench.png. Needs the extra [dev], and Chromium on the PATH."""

import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import spanwright as sw
from spanwright.web.app import create_app
from spanwright.web.server import running

TARGET = Path(__file__).parent.parent / "docs/workbench.png"

with running(create_app(sw.load("en"))) as url, sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1360, "height": 810}, device_scale_factor=1.5)
    page.goto(url)
    page.wait_for_selector("#doc[aria-busy=false]")
    page.locator("mark[data-layer=spans]", has_text="Chicago").click()
    page.wait_for_selector(".decision")
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(TARGET, optimize=True)
