"""Add the instructors' kit to a built site. Usage: python -m course.kit SITE CHROMIUM"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import sync_playwright

from .assignment import write_release
from .handouts import write_handouts
from .slides import write_slides

site, chromium = Path(sys.argv[1]), sys.argv[2]
with ThreadPoolExecutor() as beside, sync_playwright() as playwright:
    assignment = beside.submit(write_release, site / "downloads/assignment.ipynb")
    browser = playwright.chromium.launch(executable_path=chromium)
    write_handouts(site, browser)
    write_slides(site, browser)
    assignment.result()
