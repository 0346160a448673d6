"""The site as a reader gets it: built from the stored outputs, and opened in Chromium."""

import os
import re
import subprocess
import sys
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

import transformer.show

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in [*ROOT.glob("book/*.ipynb"), *ROOT.glob("book/*.md")])
PHONE = {"width": 375, "height": 700}
RAW_MARKUP = re.compile(r"\\[a-zA-Z]{2,}|\\[(\[]|\$\$|\$[^\s$\d][^$\n]*\$|\{\w+\}`|```|:::|\]\(")

# What a reader takes for prose: not code, outputs or typeset maths.
PROSE = """() => {
  const article = document.querySelector("article.bd-article").cloneNode(true);
  article.querySelectorAll("pre, code, .cell, .sig, mjx-container").forEach(e => e.remove());
  return article.textContent;
}"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if built := os.environ.get("BOOK_SITE"):
        return Path(built).resolve()
    output = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [str(ROOT), "--path-output", str(output), "-W", "--keep-going"]
    environment = os.environ | {"BOOK_STORED_OUTPUTS": "1", "PYTHONUTF8": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return output / "_build/html"


@pytest.fixture(scope="module")
def served(site):
    """The site's address on a loopback server, under a sub-path as on GitHub Pages."""
    handler = partial(SimpleHTTPRequestHandler, directory=site.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@pytest.fixture(params=["http", "file"])
def address(request, site, served):
    return served if request.param == "http" else f"{site.as_uri()}/"


@pytest.fixture
def page(browser, address):
    """A tab. Any script error, failed request or request beyond the site fails the test."""
    faults = []

    def on_request(request):
        if not request.url.startswith((address, "data:", "blob:", "about:")):
            faults.append(f"outside request: {request.url}")

    page = browser.new_page(base_url=address, viewport={"width": 1366, "height": 900})
    page.on("request", on_request)
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    page.on("console", lambda m: m.type == "error" and faults.append(f"{m.text} {m.location}"))
    yield page
    page.close()
    assert faults == []


@cache
def soup(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


# ---- The files


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_an_anchor_of_the_site(site, name):
    path = site / "book" / f"{name}.html"
    for element in soup(path).select("[href], [src]"):
        link = urlsplit(element.get("href") or element.get("src") or "")
        if link.scheme:
            assert element.name == "a" or link.scheme == "data", element
            continue
        target = (path.parent / unquote(link.path)).resolve() if link.path else path
        assert target.is_file() and target.is_relative_to(site), element
        if link.fragment:
            assert soup(target).find(id=unquote(link.fragment)), element


def test_every_page_names_an_icon_of_the_site(site):
    for path in [site / "index.html", site / "search.html", *site.glob("book/*.html")]:
        icon = soup(path).select_one("link[rel~=icon]")
        assert icon and (path.parent / icon["href"]).is_file(), path


def test_chapters_are_numbered_straight_through_and_can_be_downloaded(site):
    for source in ROOT.glob("book/[0-9]*.ipynb"):
        document = soup(site / "book" / f"{source.stem}.html")
        assert document.select_one("article h1").text.startswith(f"{int(source.name[:2])}. ")
        download = site / "book" / document.select_one("a.btn-download-notebook")["href"]
        assert nbformat.read(download, 4).cells == nbformat.read(source, 4).cells


def test_run_it_offers_the_wheel_and_every_notebook_and_result(site):
    links = soup(site / "book/run-it.html").select("article a[download]")
    wheel, notebooks = (site / "book" / link["href"] for link in links)
    with ZipFile(wheel) as archive:
        assert "transformer/pretrained/en-de/model.safetensors" in archive.namelist()
    with ZipFile(notebooks) as archive:
        for path in [*ROOT.glob("book/*.ipynb"), *ROOT.glob("book/results/*.json")]:
            name = path.relative_to(ROOT / "book").as_posix()
            assert archive.read(f"notebooks/{name}") == path.read_bytes()


def test_the_reference_has_every_exported_name(site):
    found = {entry["id"] for entry in soup(site / "book/api.html").select("dt.sig[id]")}
    for module in transformer, transformer.show:
        names = [name for name in module.__all__ if callable(getattr(module, name))]
        assert names and {f"{module.__name__}.{name}" for name in names} <= found


# ---- In the browser


@pytest.mark.parametrize("name", PAGES)
def test_page_is_typeset_whole_and_fits_a_phone(page, name):
    page.set_viewport_size(PHONE)
    page.goto(f"book/{name}.html")
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")

    assert page.locator("article .math:not(:has(mjx-container))").all_text_contents() == []
    unknown = "mjx-merror, mjx-mtext[style*='color: red']"  # bad TeX, and an undefined command
    assert page.locator(unknown).all_text_contents() == []
    assert RAW_MARKUP.findall(page.evaluate(PROSE)) == []
    broken = "[...document.images].filter(i => !i.naturalWidth || !i.alt).map(i => i.src)"
    assert page.evaluate(broken) == []
    page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_front_door_leads_to_a_chapter_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("index.html", wait_until="commit")
    page.wait_for_url("**/book/index.html")
    chapter = page.locator(".bd-sidebar-primary a[href='02-attention.html']")
    expect(chapter).not_to_be_in_viewport()
    page.locator(".bd-header-article .primary-toggle").click()
    expect(chapter).to_be_in_viewport()
    chapter.click()
    page.wait_for_url("**/02-attention.html")


def test_search_finds_layer_norm(page):
    page.goto("search.html?q=layer+norm")
    expect(page.locator("#search-results a[href*='07-residuals-and-norms']").first).to_be_visible()


def test_a_solution_unfolds(page):
    page.goto("book/02-attention.html")
    solution = page.locator(".tag_hide-cell").first
    expect(solution.locator(".cell_input")).to_be_hidden()
    solution.get_by_text("Show solution").click()
    expect(solution.locator(".cell_input")).to_be_visible()


def test_the_dark_theme_leaves_a_figures_colours_alone(page):
    page.emulate_media(color_scheme="dark")
    page.goto("book/02-attention.html")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator(".cell_output img").first).to_have_css("filter", "none")


def test_the_viewer_responds(page):
    page.goto("book/18-inside.html")
    frame = page.locator("iframe.attention-view").first
    frame.scroll_into_view_if_needed()
    viewer = frame.content_frame
    head = viewer.locator(".heads button").last
    head.click()
    expect(viewer.locator(".detail h2")).to_contain_text(head.get_attribute("aria-label"))
    viewer.locator(".queries button").first.click()
    expect(viewer.locator(".readout")).to_contain_text("attends most to")
