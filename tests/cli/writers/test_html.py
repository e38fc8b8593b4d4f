"""The report, in a real browser."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "</script><img src=x onerror=document.title='ran'>{{7*7}}"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")


@pytest.fixture
def open_report():
    """Open a page, which must raise no error and ask for no other file."""
    errors, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))

        def open_report(name):
            page.goto(Path(name).resolve().as_uri())
            return page

        yield open_report
    assert not errors
    assert len(requests) == 1


def get_row_names(page):
    return page.locator("#results td:first-child").all_inner_texts()


def test_render_html_shows_every_section(run_command, study, open_report):
    study.rename(columns={"a": MARKUP}).assign(flat=1.5).to_csv("my study.csv", index=False)
    printed = run_command("regress --target y --out report.html", "my study.csv").out
    page = open_report("report.html")

    assert printed.startswith(page.inner_text(".finding"))
    assert MARKUP in page.inner_text(".finding")
    assert get_row_names(page)[0] == MARKUP
    assert page.title() == "Regression of y, in my study.csv"
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500
    assert page.locator("#excluded td:first-child").all_inner_texts() == ["id", "flat"]
    assert "bootstrap" in page.inner_text("#method")
    assert run_command("", *shlex.split(page.inner_text("#command"))[1:]).out == printed

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_render_html_table_supports_search_and_sort(run_command, open_report):
    values = np.random.default_rng(0).normal(size=(20, 100_000)).astype(np.float32)
    np.save("wide.npy", values)
    run_command("means wide.npy --n-resamples 39 --out report.html")
    page = open_report("report.html")
    assert page.inner_text("#results .count").endswith("20 of 100,000")

    order = pd.Series(values.mean(axis=0)).add_prefix("x").sort_values().index
    page.get_by_role("button", name="estimate").click()
    assert get_row_names(page) == list(order[:20])
    page.get_by_role("button", name="Next").click()
    assert get_row_names(page) == list(order[20:40])
    page.get_by_role("button", name="estimate").click()
    assert get_row_names(page)[0] == order[-1]
    page.get_by_role("searchbox").fill("X99999")
    assert get_row_names(page) == ["x99999"]


def test_render_html_marks_discoveries_and_lists_sets(run_command, study, open_report):
    Path("s.gmt").write_text(f"null\t\ta\tc\n{MARKUP}\t\tb\n")
    run_command("means study.csv --by arm --sets s.gmt --out report.html")
    page = open_report("report.html")
    assert page.locator("#results .discovery td:first-child").all_inner_texts() == ["b"]
    assert page.locator("#sets td:first-child").all_inner_texts() == [MARKUP, "null"]
