"""Time the playground in Chromium: from pressing Enter until every view has been drawn.

Processor time comes from Chromium's trace. It counts only the page's own turns, so a busy machine
changes it little, while the time on the clock grows.
"""

import json
import shutil
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from playwright.sync_api import Browser, Page, sync_playwright

from experiments.record import argument_parser, write_results
from tools.playground import PRETRAINED, write_page

SENTENCES = [
    f"{who} {does} {where}"
    for who in ("A young woman", "The old man", "A little boy")
    for does in ("is reading a book", "plays with a dog", "sells fruit and vegetables")
    for where in ("in the park.", "near the river.")
]
ENTER = """(text) => new Promise((resolve) => {
  const [box, outputs] = ["play-text", "play-outputs"].map((id) => document.getElementById(id));
  const started = performance.now();
  box.value = text;
  box.form.requestSubmit();
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - started)));
  }).observe(outputs, { attributes: true });
})"""


def time_sentences(browser: Browser, page: Page, sentences: list[str]) -> dict[str, float]:
    """Milliseconds. A key pressed during the page's longest task would wait for that long."""
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])
    clock = [page.evaluate(ENTER, sentence) for sentence in sentences]
    events = json.loads(browser.stop_tracing())["traceEvents"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}

    def tasks(thread: str) -> list[float]:
        ran = (e for e in events if e["name"] == "RunTask" and "tdur" in e)
        return [e["tdur"] / 1000 for e in ran if names.get((e["pid"], e["tid"])) == thread]

    model, views = tasks("DedicatedWorker thread"), tasks("CrRendererMain")
    if not model or not views:
        raise RuntimeError("this Chromium's trace has no processor times for the page's threads")
    return {
        "model_mean_ms": round(sum(model) / len(sentences), 1),
        "views_mean_ms": round(sum(views) / len(sentences), 1),
        "longest_page_task_ms": round(max(views), 1),
        "clock_median_ms": round(statistics.median(clock), 1),
    }


def measure(browser: Browser, file: Path, model: str, sentences: list[str]) -> dict[str, Any]:
    """What a model's page loads up to its first translation, and its times by each search."""
    page, loaded = browser.new_page(), []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: loaded.append(urlsplit(request.url)))
    page.goto(f"{file.as_uri()}?model={model}")
    page.wait_for_selector(".stages")
    size = sum(
        Path(url2pathname(url.path)).stat().st_size for url in loaded if url.scheme == "file"
    )
    results: dict[str, Any] = {"megabytes": round(size / 1e6, 2)}
    for method in "greedy", "beam":
        page.click(f"#play-method-{method}")
        page.wait_for_selector("#play-outputs[aria-busy=false]")
        results[method] = time_sentences(browser, page, sentences)
    page.close()
    return results


def main() -> None:
    parser = argument_parser(__doc__)
    quick = parser.parse_args().quick
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        parser.error("this needs chromium on PATH")
    sentences = SENTENCES[:2] if quick else SENTENCES
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        file = write_page(Path(folder))
        browser = playwright.chromium.launch(executable_path=path)
        names = sorted(config.parent.name for config in PRETRAINED.glob("*/config.json"))
        models = {name: measure(browser, file, name, sentences) for name in names}
        results = {"chromium": browser.version, "sentences": len(sentences), "models": models}
    print(json.dumps(results, indent=1))
    write_results("playground", "python -m experiments.playground", results, quick=quick)


if __name__ == "__main__":
    main()
