import os
import shutil

import pytest

from polareval._display._bundle import bundle


@pytest.fixture(scope="module")
def page():
    """An empty page that can draw charts."""
    if (program := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        page.add_script_tag(content=bundle())
        yield page
