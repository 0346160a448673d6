"""The playground as a reader uses it. tests/book/test_site.py tries it inside the book."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import pytest
import torch
from playwright.sync_api import Browser, Page, expect

from experiments import playground as benchmark
from tests.playground.reference import broken
from transformer import Translator, greedy_decode, record_attention
from transformer.common.special import START

pytestmark = pytest.mark.slow

DOG, CHASE = "A dog runs through the snow.", "A man is chasing a dog."
GERMAN, STATUS = "#play-outputs .german", "#play-status"

expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A phone. A script's error fails the test."""
    page = browser.new_page(viewport={"width": 375, "height": 700}, has_touch=True)
    errors: list[Exception] = []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


def settle(page: Page) -> None:
    expect(page.locator("#play-outputs")).to_have_attribute("aria-busy", "false")


def visit(page: Page, address: str, **fields: object) -> None:
    page.goto(f"{address}?{urlencode(fields)}")
    settle(page)


def enter(page: Page, text: str) -> None:
    page.locator("#play-text").fill(text)
    page.keyboard.press("Enter")
    settle(page)


def tap(page: Page, name: str) -> None:
    page.locator(f"[id='play-{name}']").tap()
    settle(page)


def greedy(translator: Translator, text: str, **damage: list[str]) -> str:
    with broken(translator.model, **damage) as model:
        source = torch.tensor([translator.source_ids(text)])
        [found] = greedy_decode(model, source, translator.max_length)
    return translator.vocabulary.decode(found.tokens)


def numbers(text: str) -> list[float]:
    return [float(number.replace("−", "-")) for number in re.findall(r"−?\d+\.\d+", text)]


def test_it_translates_from_a_file_and_loads_a_second_model_only_when_chosen(
    page: Page, shell: Path, captions: Translator, pretrained: Path
) -> None:
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, shell.as_uri(), text=DOG)
    expect(page.locator(GERMAN)).to_have_text(greedy(captions, DOG))
    page.get_by_role("button", name=CHASE).tap()
    expect(page.locator(GERMAN)).to_have_text(greedy(captions, CHASE))
    expect(page.locator("#play-text")).to_have_value(CHASE)
    assert not [url for url in requests if "/tiny-" in url]

    page.get_by_label("Model", exact=True).select_option(label="Tiny (0.0 MB)")
    expect(page.get_by_text("It has learnt nothing.")).to_be_visible()
    enter(page, "the cat")
    tiny = Translator.load(pretrained / "tiny")
    assert "".join(page.locator(GERMAN).all_text_contents()) == greedy(tiny, "the cat")
    expect(page.locator(".stacks button")).to_have_count(1 + 2)
    assert all(url.startswith((shell.parent.as_uri(), "blob:", "data:")) for url in requests)


def test_by_touch_from_a_step_to_another_token_and_another_search(
    page: Page, served_shell: str, captions: Translator
) -> None:
    visit(page, served_shell, text=DOG)
    tap(page, "step-1")
    tap(page, "forward")
    source = torch.tensor([captions.source_ids(DOG)])
    read = torch.tensor([[START, *captions.vocabulary.encode("Ein Hund")]])
    with record_attention(captions.model) as maps:
        top = captions.model(source, read)[0, -1].softmax(-1).topk(8)
    shown = page.locator(".candidates .bar > :last-child").all_text_contents()
    assert numbers(" ".join(shown)) == pytest.approx((100 * top.values).tolist(), abs=0.11)
    most = maps["decoder.3.cross"][0, :, 2].mean(0).argmax()
    for name, row in ("decoder.3.cross", 2), ("decoder.3.self", 2), ("encoder.3.self", most):
        shown = page.locator(f"[data-attention='{name}'] .bar > :last-child").all_text_contents()
        expected = 100 * maps[name][0, :, row].mean(0)
        assert numbers(" ".join(shown)) == pytest.approx(expected.tolist(), abs=0.11)

    tap(page, f"next-{top.indices[1]}")
    begun = captions.vocabulary.decode([*read[0].tolist(), int(top.indices[1])])
    expect(page.locator(GERMAN)).to_contain_text(f"{begun} ")
    expect(page.locator(".chips .fixed")).to_have_count(3)
    tap(page, "release")
    expect(page.locator(GERMAN)).to_have_text(greedy(captions, DOG))

    tap(page, "method-sample")
    page.get_by_label("Temperature").select_option("1.3")
    settle(page)
    drawn = page.locator(GERMAN).text_content()
    tap(page, "again")
    expect(page.locator(GERMAN)).not_to_have_text(drawn)
    tap(page, "method-beam")
    enter(page, hard := "Tom waits for the bus near the Eiffel Tower!")
    expect(page.locator(GERMAN)).to_have_text(captions.translate([hard])[0])
    page.get_by_label("Beam size").select_option("1")
    expect(page.locator(GERMAN)).to_have_text(greedy(captions, hard))
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_wide_table_stays_where_the_reader_scrolled_it(page: Page, served_shell: str) -> None:
    page.goto(f"{served_shell}?{urlencode({'text': f'{DOG} {CHASE}'})}")
    page.locator("#play-weights td[style]").last.tap()  # scrolls to the last column
    expect(page.locator("#play-weights td[style]").last).to_have_attribute("aria-current", "true")
    assert page.locator("#play-weights-scroller").evaluate("table => table.scrollLeft") > 100


def test_by_keyboard_from_the_map_to_one_number(
    page: Page, served_shell: str, captions: Translator
) -> None:
    def tab_to(name: str, *keys: str) -> None:
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.id") == f"play-{name}":
                break
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator(f"[id='play-{name}']")).to_be_focused()

    visit(page, served_shell, text=DOG)
    tab_to("decoder.1", "Enter")
    tab_to("decoder.1.self.2", "Space")
    tab_to("weights", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")

    seen: list[torch.Tensor] = []
    heads = captions.model.decoder.layers[1].self_attention.heads
    with heads.register_forward_hook(lambda _, inputs, out: seen.extend([*inputs[:3], out])):
        captions.score(DOG, greedy(captions, DOG))
    queries, keys, values, outputs = (tensor[0, 2] for tensor in seen)
    product, root = float(queries[3] @ keys[1]), 32**0.5
    weight = float((keys[:4] @ queries[3] / root).softmax(0)[1])
    stages = page.locator(".stages li > p").all_text_contents()
    assert numbers(stages[3]) == pytest.approx([product, root, product / root], abs=0.006)
    assert numbers(stages[5])[-1] == pytest.approx(100 * weight, abs=0.11)
    columns = [queries[3], keys[1], queries[3] * keys[1], values[1], weight * values[1], outputs[3]]
    entries = numbers(" ".join(page.locator("#play-entries td").all_text_contents()))
    assert entries == pytest.approx(torch.stack(columns, dim=1).flatten().tolist(), abs=0.006)

    tab_to("key", "End")
    expect(page.locator(".stages")).to_contain_text("the score becomes −∞")
    expect(page.locator("#play-weights [aria-current]")).to_have_text("×")
    tab_to("silence-head", "Enter")
    expect(page.locator(".stages")).to_contain_text("you have silenced this head")
    tab_to("without-scale", "Space")
    expect(page.locator(".stages")).to_contain_text("You have taken it out")


def test_the_broken_output_stands_beside_the_intact_one_and_the_address_shares_it(
    page: Page, served_shell: str, captions: Translator
) -> None:
    visit(page, served_shell, text=CHASE)
    both, intact = page.locator("[data-view=compare] .german"), greedy(captions, CHASE)
    page.get_by_label("No positions").tap()
    expect(both).to_have_text([intact, greedy(captions, CHASE, without=["positions"])])
    tap(page, "mend")
    expect(both).to_have_text([intact])
    page.get_by_label("A layer or a head").select_option("Decoder layer 2")
    tap(page, "silence")
    tap(page, "silence-layer")
    silenced = greedy(captions, CHASE, silenced=["decoder.2", "decoder.3"])
    expect(both).to_have_text([intact, silenced])
    assert silenced != intact

    for name in "restore-decoder.3", "method-sample", "again", "step-1", "encoder.1":
        tap(page, name)
    page.locator(".candidates button").nth(2).tap()
    settle(page)
    page.locator("#play-weights tr").nth(3).locator("td").nth(4).tap()
    page.wait_for_url(re.compile("key=4"))
    views = page.locator("[data-view=method], [data-view][aria-busy]")
    before = views.evaluate_all("all => all.map((view) => view.innerHTML)")
    page.reload()
    settle(page)
    assert views.evaluate_all("all => all.map((view) => view.innerHTML)") == before


def test_bad_text_gets_a_plain_message_and_markup_stays_text(page: Page, served_shell: str) -> None:
    markup = '"><img src=x onerror="throw 1"><b>x</b>'
    visit(page, served_shell, model="tiny", text=markup)
    expect(page.locator("#play-text")).to_have_value(markup)
    expect(page.locator(".looked").first).to_contain_text("<")
    assert not page.locator("article img, article b").count()
    for text, words, translates in [
        ("", "nothing to translate", False),
        ("the 🐕 \u200e", "reads them as <unk>: 🐕 U+200E", True),
        ("  ", "nothing to translate", False),
        ("a" * 301, "The limit is 300 characters", False),
        ("² " * 100, "tokens, and the limit is 60", False),
    ]:
        enter(page, text)
        expect(page.locator(STATUS)).to_contain_text(words)
        expect(page.locator(".stages")).to_have_count(int(translates))
    enter(page, "the cat")
    expect(page.locator(STATUS)).to_be_empty()


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ("text=%E0%A4&method=<b>&beam=5&alpha=NaN&seed=-1", "text, method, beam, alpha, seed"),
        ("begin=4+999&without=x&silenced=encoder.1&head=3", "begin, without, silenced, head"),
        ("attention=__proto__&step=99&key=99&utm_source=x", "attention, step, key"),
    ],
)
def test_a_damaged_address_says_so_and_still_translates(
    page: Page, served_shell: str, fields: str, named: str
) -> None:
    page.goto(f"{served_shell}?model=tiny&{fields}")
    expect(page.locator(".stages")).to_be_visible()
    expect(page.locator(STATUS)).to_contain_text(f"set aside: {named}.")


@pytest.mark.parametrize("body", [None, "", "deliverPart('not the model')"])
def test_a_failed_load_says_so_and_can_be_tried_again(
    page: Page, served_shell: str, body: str | None
) -> None:
    page.route(
        "**/tiny-*", lambda route: route.abort() if body is None else route.fulfill(body=body)
    )
    visit(page, served_shell, model="tiny")
    expect(page.locator(STATUS)).to_contain_text("could not be loaded")
    page.unroute("**/tiny-*")
    tap(page, "retry")
    expect(page.locator(".stages")).to_be_visible()


def test_loading_shows_its_progress_and_the_newest_text_wins(
    page: Page, served_shell: str, captions: Translator
) -> None:
    held = []
    page.route("**/en-de-*-3.js", lambda route: held.append(route))
    page.goto(f"{served_shell}?model=gone", wait_until="commit")
    page.wait_for_function("document.querySelector('progress')?.value > 0.9")
    expect(page.locator(STATUS)).to_contain_text("set aside: model.")
    page.locator("#play-text").fill(CHASE)
    page.keyboard.press("Enter")
    page.keyboard.type(" And")
    held[0].continue_()
    expect(page.locator(GERMAN)).to_have_text(greedy(captions, CHASE))
    expect(page.locator("#play-text")).to_have_value(f"{CHASE} And")

    tap(page, "method-beam")
    page.get_by_label("No causal mask").tap()  # the slowest work, dropped for what follows
    page.get_by_label("No norm").tap()
    tap(page, "mend")
    enter(page, f"{DOG} It is cold.")
    expect(page.locator(GERMAN)).to_have_count(1)
    expect(page.locator(STATUS)).to_contain_text("more than one sentence")


def test_the_benchmark_runs(browser: Browser, shell: Path) -> None:
    found = benchmark.measure(browser, shell, "tiny", benchmark.SENTENCES[:2])
    assert found["megabytes"] < 1 and found["greedy"].keys() == found["beam"].keys()
    assert {len(sentence.split()) for sentence in benchmark.SENTENCES} == {10}
