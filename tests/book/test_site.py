"""The site as a reader gets it: built from the stored outputs, and opened in Chromium."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit
from zipfile import ZipFile

import nbclient
import nbformat
import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

import transformer.show
from tools.check_pages import problems
from tools.playground import PRETRAINED, read_words
from transformer.workbook import forms

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in [*ROOT.glob("book/*.ipynb"), *ROOT.glob("book/*.md")])
RELEASED = json.loads(Path(__file__).with_name("released_anchors.json").read_bytes())
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 700}
RAW_MARKUP = re.compile(r"\\[a-zA-Z]{2,}|\\[(\[]|\$\$|\$[^\s$\d][^$\n]*\$|\{\w+\}`|```|:::|\]\(")

# What a reader takes for prose: not code, outputs or typeset maths.
PROSE = """() => {
  const article = document.querySelector("article.bd-article").cloneNode(true);
  article.querySelectorAll("pre, code, .cell, .sig, mjx-container").forEach(e => e.remove());
  return article.textContent;
}"""

# The blocks that hold more than they show, by their longest line or their TeX.
CUT = """selector => [...document.querySelectorAll(selector)]
  .filter(e => e.scrollWidth > e.clientWidth + 1)
  .map(e => e.matches("pre") ? e.textContent.split("\\n").sort((a, b) => b.length - a.length)[0]
                             : MathJax.startup.document.getMathItemsWithin(e)[0].math)"""
CODE, EQUATIONS = "article pre", "article div.math"
UNFOLD = "document.querySelectorAll('article details').forEach(d => d.open = true)"
# Until the maths is typeset, and the page's scripts have answered a change of size.
SETTLE = """async () => {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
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


@contextmanager
def tab(browser, address):
    """A tab, and a list of its script errors, failed requests and requests beyond the site."""
    faults = []

    def on_request(request):
        if not request.url.startswith((address, "data:", "blob:", "about:")):
            faults.append(f"outside request: {request.url}")

    page = browser.new_page(base_url=address, viewport=LAPTOP)
    page.set_default_timeout(120_000)  # a long page, on a busy machine
    page.on("request", on_request)
    page.on("pageerror", lambda error: faults.append(f"script error: {error}"))
    page.on("console", lambda m: m.type == "error" and faults.append(f"{m.text} {m.location}"))
    with page.context:
        yield page, faults


@pytest.fixture
def page(browser, address):
    with tab(browser, address) as (page, faults):
        yield page
    assert faults == []


def cut(page, size, selector):
    page.set_viewport_size(size)
    page.evaluate(SETTLE)
    return page.evaluate(CUT, selector)


@cache
def survey(browser, address, name):
    """All that the tests ask about a page, from one visit."""
    with tab(browser, address) as (page, faults):
        page.goto(f"book/{name}.html")
        if name == "playground":
            page.wait_for_selector(".stages")  # the model has loaded, and every view is drawn
        page.evaluate(UNFOLD)
        # A scroll bar takes this much of a window, except in a browser without one.
        code = cut(page, LAPTOP | {"width": LAPTOP["width"] - 15}, CODE)
        equations = cut(page, PHONE, EQUATIONS)
        untypeset = "article .math:not(:has(mjx-container))"
        unknown = "mjx-merror, mjx-mtext[style*='color: red']"  # bad TeX, and an undefined command
        broken = "[...document.images].filter(i => !i.naturalWidth || !i.alt).map(i => i.src)"
        return {
            "cut code": code,
            "cut equations": equations,
            "bad maths": page.locator(f"{untypeset}, {unknown}").all_text_contents(),
            "raw markup": RAW_MARKUP.findall(page.evaluate(PROSE)),
            "bad images": page.evaluate(broken),
            "width": page.evaluate("document.documentElement.scrollWidth"),
            "faults": faults,
        }


@cache
def soup(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


# ---- The files


def assert_links_lead_within(site, path, selector):
    for element in soup(path).select(selector):
        link = urlsplit(element.get("href") or element.get("src") or "")
        if link.scheme:
            assert element.name == "a" or link.scheme == "data", element
            continue
        target = (path.parent / unquote(link.path)).resolve() if link.path else path
        assert target.is_file() and target.is_relative_to(site), element
        if link.fragment:
            assert soup(target).find(id=unquote(link.fragment)), element


@pytest.mark.parametrize("name", PAGES)
def test_every_link_leads_to_a_file_and_an_anchor_of_the_site(site, name):
    assert_links_lead_within(site, site / "book" / f"{name}.html", "[href], [src]")


def test_every_page_names_an_icon_of_the_site(site):
    for path in [site / "index.html", site / "search.html", *site.glob("book/*.html")]:
        icon = soup(path).select_one("link[rel~=icon]")
        assert icon and (path.parent / icon["href"]).is_file(), path


def test_chapters_are_numbered_straight_through_and_can_be_downloaded(site):
    for source in ROOT.glob("book/[0-9]*.ipynb"):
        document = soup(site / "book" / f"{source.stem}.html")
        number = re.match(r"(\d+)\. |", document.select_one("article h1").text)[1]
        assert int(number or 0) == int(source.name[:2])  # the primer, 00, has none
        download = site / "book" / document.select_one("a.btn-download-notebook")["href"]
        assert nbformat.read(download, 4).cells == nbformat.read(source, 4).cells


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_page_keeps_its_address_and_its_anchors(site, name):
    anchors = {element["id"] for element in soup(site / "book" / f"{name}.html").select("[id]")}
    assert set(RELEASED[name]) - anchors == set()


def offered(site, name):
    links = soup(site / "book" / f"{name}.html").select("article a[download]")
    return [site / "book" / link["href"] for link in links]


def test_the_workbook_offers_its_blanks_and_its_solutions(site):
    files = {path.name: path.read_text(encoding="utf-8") for path in offered(site, "workbook")}
    assert files == forms.files(solved=False) | forms.files(solved=True)


def test_the_zip_has_every_page_with_links_that_work_and_no_solutions(site, tmp_path):
    with ZipFile(site / "downloads/notebooks.zip") as archive:
        archive.extractall(tmp_path)
    pages = [path for path in tmp_path.glob("notebooks/*") if path.suffix in (".ipynb", ".md")]
    assert {path.stem for path in pages} == set(PAGES)
    assert [p for path in pages for p in problems(path) if p.startswith("link to")] == []
    for name, text in forms.files(solved=False).items():
        assert (tmp_path / "notebooks" / name).read_text(encoding="utf-8") == text
    assert not list(tmp_path.rglob("solutions*"))


def test_a_diagram_has_its_description_and_a_caption_but_no_code(site):
    cell = soup(site / "book/paper.html").select_one(".cell:has(img[src$='.svg'])")
    assert cell.img["alt"] == transformer.show.diagram("model").description
    assert not cell.select("details, pre")
    assert "figure-note" in cell.find_next_sibling()["class"]


def test_run_it_offers_the_wheel_and_every_notebook_and_result(site):
    files = {path.suffix: path for path in offered(site, "run-it")}
    wheel, notebooks = files[".whl"], files[".zip"]
    with ZipFile(wheel) as archive:
        for name in "en-de", "everyday":
            assert f"transformer/pretrained/{name}/model.safetensors" in archive.namelist()
    with ZipFile(notebooks) as archive:
        for path in [*ROOT.glob("book/*.ipynb"), *ROOT.glob("book/results/*.json")]:
            name = path.relative_to(ROOT / "book").as_posix()
            assert archive.read(f"notebooks/{name}") == path.read_bytes()


def test_the_reference_has_every_exported_name(site):
    found = {entry["id"] for entry in soup(site / "book/api.html").select("dt.sig[id]")}
    for module in transformer, transformer.show, transformer.workbook:
        names = [name for name in module.__all__ if callable(getattr(module, name))]
        assert names and {f"{module.__name__}.{name}" for name in names} <= found


def test_the_reference_shows_types_as_they_are_written(site):
    page = soup(site / "book/api.html")
    heatmap = page.find(id="transformer.show.heatmap").text
    assert "matrix: Tensor | ArrayLike," in heatmap
    # A colon in a docstring's "Returns" makes a type of the words before it.
    assert "Return type" not in page.text


# ---- In the browser


def test_no_line_begins_with_the_stop_after_a_formula(page):
    stranded = """() => [...document.querySelectorAll("article span.math")].flatMap(formula => {
      const text = formula.nextSibling;
      if (!/^[，。：]/.test(text?.data ?? "") || !formula.offsetWidth) return [];
      const stop = new Range();
      stop.setStart(text, 0);
      stop.setEnd(text, 1);
      return [stop.getBoundingClientRect().left < formula.getBoundingClientRect().left];
    })"""
    page.goto("zh/book/04-heads.html")
    for width in range(320, 420, 10):
        page.set_viewport_size(PHONE | {"width": width})
        page.evaluate(SETTLE)
        found = page.evaluate(stranded)
        assert found and not any(found), width


@pytest.mark.parametrize("name", PAGES)
def test_page_is_typeset_whole_and_fits_a_phone(browser, address, name):
    found = survey(browser, address, name)
    for kind in "faults", "bad maths", "raw markup", "bad images":
        assert found[kind] == [], kind
    assert found["width"] <= PHONE["width"]


@pytest.mark.parametrize("name", PAGES)
def test_no_code_is_cut_on_a_laptop(browser, served, name):
    assert survey(browser, served, name)["cut code"] == []


@pytest.mark.parametrize("name", PAGES)
def test_no_equation_is_cut_on_a_phone(browser, served, name):
    assert survey(browser, served, name)["cut equations"] == []


@pytest.mark.parametrize("address", ["http"], indirect=True)
def test_too_long_a_line_or_equation_is_found_to_be_cut(page):
    page.goto("book/paper.html")
    page.evaluate(SETTLE)
    line, tex = "x" * 120, "+".join("x" * 30)
    code, equation = page.locator(CODE).locator("visible=true").first, page.locator(EQUATIONS).first
    code.evaluate("(e, line) => e.textContent = line", line)
    equation.evaluate(r"(e, tex) => { e.textContent = `\\[${tex}\\]`; MathJax.typeset([e]) }", tex)
    assert cut(page, LAPTOP, CODE) == [line]
    assert cut(page, PHONE, EQUATIONS) == [tex]


@pytest.mark.parametrize("address", ["http"], indirect=True)
def test_on_a_phone_a_figure_enlarges_and_a_wordy_table_stacks(page):
    page.set_viewport_size(PHONE)
    page.goto("book/16-variations.html")
    picture = page.locator(".picture.shrunk").first
    picture.locator("img").click()
    assert picture.locator("img").bounding_box()["width"] > PHONE["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    picture.get_by_role("button").click()
    assert picture.locator("img").bounding_box()["width"] < PHONE["width"]

    page.goto("book/claims.html")
    assert page.locator("article td").first.bounding_box()["width"] > 0.8 * PHONE["width"]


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


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("Figure 1", "paper.html#figure-1-"),
        ("section 5.3", "paper.html#section-5-3-"),
        ("section 3", "paper.html#section-3-model"),
        ("layer normalization", "07-residuals-and-norms.html#layernorm"),
        ("layer norm", "07-residuals-and-norms.html#layernorm"),
        ("ByteNet", "paper.html"),  # in no heading
    ],
)
def test_search_leads_to(page, query, first):
    page.goto(f"search.html?q={query}")
    link = page.locator("#search-results li a").first
    expect(link).to_have_attribute("href", re.compile(re.escape(first)))


def test_a_solution_unfolds(page):
    page.goto("book/02-attention.html")
    solution = page.locator(".tag_hide-cell", has_text="Show solution").first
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


def test_the_playground_is_on_the_first_screen_and_translates_on_a_phone(page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size(PHONE)
    page.goto("book/index.html")
    link = page.locator("article a[href='playground.html']").first
    expect(link).to_be_in_viewport()
    assert not [url for url in requests if "_static/playground" in url]
    link.click()
    page.locator("#play-text").fill(text := "A man is chasing a dog.")
    page.keyboard.press("Enter")
    default = transformer.Translator.load(PRETRAINED / page.evaluate("PLAYGROUND.models[0].name"))
    [german] = default.translate([text], beam_size=1)
    expect(page.locator("#play-outputs .german")).to_have_text(german)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_playground_links_to_sections_that_exist(site):
    for _, address in read_words()["sections"].values():
        name, _, anchor = address.partition("#")
        assert soup(site / "book" / name).find(id=anchor), address


@pytest.mark.parametrize("name", ["02-attention", "03-scores", "09-positions", "12-decoding"])
@pytest.mark.parametrize("address", ["file"], indirect=True)
def test_a_chapters_figure_moves_and_prints_still(page, name):
    page.goto(f"book/{name}.html")
    frame, still = page.locator(".movable > iframe"), page.locator(".movable > img")
    readout = frame.content_frame.get_by_role("status")
    before = readout.text_content()
    frame.content_frame.get_by_role("slider").first.press("Home")
    expect(readout).not_to_have_text(before)
    expect(still).to_be_hidden()
    page.emulate_media(media="print")
    expect(still).to_be_visible()
    expect(frame).to_be_hidden()


# ---- The Chinese edition. No test here may need a passage to be up to date.


@pytest.mark.parametrize("name", PAGES)
def test_a_chinese_page_keeps_the_anchors_and_only_its_switch_leaves_the_edition(site, name):
    english, chinese = (folder / f"book/{name}.html" for folder in (site, site / "zh"))
    for here, twin in (english, chinese), (chinese, english):
        assert (here.parent / soup(here).select_one("a.switch")["href"]).resolve() == twin
    ids = [[part["id"] for part in soup(path).select("section[id]")] for path in (english, chinese)]
    assert [i for i in ids[0] if i not in ids[1] and not re.fullmatch(r"id\d+", i)] == []
    assert_links_lead_within(site / "zh", chinese, "[href]:not(.switch), [src]")


def test_the_chinese_notebooks_have_the_same_code_and_links_that_work_and_run(site, tmp_path):
    with ZipFile(site / "zh/downloads/notebooks.zip") as archive:
        archive.extractall(tmp_path)
    for path in [*ROOT.glob("book/*.ipynb"), *ROOT.glob("book/*.md")]:
        copy = tmp_path / "notebooks" / path.name
        assert [found for found in problems(copy) if found.startswith("link to")] == []
        if path.suffix == ".ipynb":
            cells = (nbformat.read(file, 4).cells for file in (path, copy))
            code = [[c.source for c in own if c.cell_type == "code"] for own in cells]
            assert code[0] == code[1]
    chapter = site / "zh/book/02-attention.html"
    download = chapter.parent / soup(chapter).select_one("a.btn-download-notebook")["href"]
    nbclient.execute(nbformat.read(download, 4), cwd=str(tmp_path))


@pytest.mark.parametrize("name", ["index", "02-attention", "playground", "claims"])
def test_a_chinese_page_is_typeset_and_fits_a_phone(browser, served, name):
    found = survey(browser, f"{served}zh/", name)
    for kind in "faults", "bad maths", "raw markup", "bad images":
        assert found[kind] == [], kind
    assert found["width"] <= PHONE["width"]


def test_the_switch_leads_there_and_back_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("book/run-it.html")
    for name, language in ("中文", "zh-CN"), ("English", "en"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("html")).to_have_attribute("lang", language)
        assert page.url.endswith("book/run-it.html")


@pytest.mark.parametrize(
    ("query", "name"), [("前馈", "06-feed-forward"), ("位置编码", "09-positions")]
)
def test_a_chinese_search_leads_to_the_chapter(site, page, query, name):
    if not re.search(r"[一-鿿]", soup(site / f"zh/book/{name}.html").select_one("article h1").text):
        pytest.skip("the chapter's title is waiting for its translation")
    page.goto(f"zh/search.html?q={query}")
    expect(page.locator("#search-results li a").first).to_have_attribute("href", re.compile(name))


def test_a_chinese_search_finds_words_inside_a_sentence(page):
    page.goto("zh/search.html?q=束搜鑫")
    expect(page.locator(".search-summary")).not_to_be_empty()
    expect(page.locator("#search-results li")).to_have_count(0)
    page.goto("zh/search.html?q=束搜索")  # the glossary holds it in either edition
    expect(page.locator("#search-results li a[href*=glossary]")).to_be_visible()
