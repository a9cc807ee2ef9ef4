"""The page and the API's docs in headless Chromium."""

import re
from xml.etree import ElementTree

import pytest
from browser import chromium, chromium_browser  # noqa: F401

import arcspan

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture
def page(chromium, client):
    """The page, which may ask for nothing from elsewhere and may log no error."""
    asked, errors = [], []
    chromium.set_default_timeout(30_000)
    chromium.on("request", lambda request: asked.append(request.url))
    chromium.on("console", lambda message: message.type == "error" and errors.append(message.text))
    chromium.goto(str(client.base_url))
    expect(chromium.locator(".picture svg")).to_have_count(2)
    yield chromium
    assert all(url.removeprefix("blob:").startswith(str(client.base_url)) for url in asked)
    assert not errors


def downloaded(page, action):
    with page.expect_download() as download:
        action()
    return download.value.path().read_text("utf-8")


def test_typing_hovering_searching_and_downloading(page, models, tmp_path):
    text = 'Owls hunt mice.\n\nShe typed <script>alert(1)</script> <img src=x> "=SUM(A1)" &amp;'
    page.get_by_label("Text").fill(text)
    for typed in ("<script>alert(1)</script>", "=SUM(A1)", "&amp;"):
        expect(page.locator("h2", has_text=typed)).to_have_count(1)
    assert page.locator("#sentences :is(script, img)").count() == 0

    page.locator('.dependency [data-word="3"]').first.hover()
    for line in ("lemma: mouse", "NOUN NNS", "confidence"):
        expect(page.get_by_role("tooltip")).to_contain_text(line)

    pattern = page.get_by_label("Search pattern")
    pattern.fill("NP < (NNS < mice) $ __=verb")
    expect(page.locator("li")).to_have_text(["Owls hunt mice. verb hunt"])
    expect(page.locator('.constituency [data-mark~="highlight"]')).to_have_count(2)
    pattern.fill("NP <# <b>")
    expect(page.get_by_role("alert")).to_contain_text("head relations")
    pattern.fill("{word:/.*script.*/}")
    expect(page.locator("mark").first).to_contain_text("script")

    arcspan.write(models["en-fast"](text), tmp_path / "a.conllu")
    saved = downloaded(page, page.get_by_role("button", name="Download CoNLL-U").click)
    assert saved == (tmp_path / "a.conllu").read_text("utf-8")
    svg = downloaded(page, page.get_by_role("button", name="Download SVG").first.click)
    assert "nsubj" in "".join(ElementTree.fromstring(svg).itertext())

    page.get_by_label("Model").select_option("en-greedy")
    expect(page.locator(".constituency")).to_have_count(0)
    expect(page.locator(".dependency").first).to_be_visible()


def test_the_switch_draws_and_searches_the_enhanced_graph(page):
    page.get_by_label("Text").fill("She tried to leave.")
    page.get_by_label("Search pattern").fill("{} >/nsubj.*/=how {}")
    expect(page.locator("li")).to_have_text(["She tried to leave. how nsubj"])
    added = page.locator('[data-mark="enhanced"]')
    expect(added).to_have_count(0)
    page.get_by_role("switch").check()
    expect(added).to_have_text(["nsubj:xsubj"])
    expect(page.locator("mark")).to_have_text(["tried", "leave"])
    saved = downloaded(page, page.get_by_role("button", name="Download CoNLL-U").click)
    assert "2:nsubj|4:nsubj:xsubj" in saved
    page.get_by_label("Search pattern").fill("NP")  # Tregex is not affected
    expect(page.locator("mark")).to_have_text(["She"])
    expect(page.get_by_role("button", name="Download IOB2")).to_be_hidden()


def test_entities_are_drawn_counted_and_downloaded(page):
    page.get_by_label("Text").fill("John Smith lives in London.")
    expect(page.locator("h2")).to_contain_text("London")
    expect(page.locator("[data-entity]")).to_have_text(["PER", "LOC"], timeout=2000)
    expect(page.get_by_role("status")).to_contain_text("2 entities")
    assert "Smith\tI-PER" in downloaded(page, page.get_by_role("button", name="IOB2").click)


def test_keyboard_alone_on_a_narrow_screen(page, client):
    page.set_viewport_size({"width": 320, "height": 600})
    keys = page.keyboard
    keys.press("Control+a")
    keys.insert_text("Owls hunt the small grey mice that live in the walls of the old barn.")
    keys.press("Control+Enter")
    expect(page.locator("h2")).to_contain_text("old barn")
    # After a pause in typing the text is parsed twice, and the second answer replaces the trees.
    expect(page.locator("#sentences")).to_have_attribute("aria-busy", "false")
    for _ in range(12):
        keys.press("Tab")
    expect(page.locator(".picture").first).to_be_focused()
    keys.press("End")
    keys.press("ArrowLeft")
    expect(page.get_by_role("tooltip")).to_contain_text("barn (15)")
    expect(page.get_by_role("tooltip")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    keys.press("Escape")
    expect(page.get_by_role("tooltip")).to_be_hidden()
    keys.press("Shift+Tab")
    assert "barn" in downloaded(page, lambda: keys.press("Enter"))

    page.get_by_label("Search pattern").fill("NP < (NP $++ SBAR < (S < (VP < /^VB/))) <# NN")
    expect(page.get_by_role("alert")).to_contain_text("head relations")
    caret = page.get_by_role("alert").locator("b").bounding_box()
    assert 0 < caret["x"] < 300

    page.get_by_role("link", name="API").press("Enter")
    page.get_by_role("button", name="POST /parse Parse").press("Enter")
    # Swagger UI shows Execute before the example, and ignores it until then.
    expect(page.locator(".opblock-body textarea")).to_have_value(re.compile("subsided"))
    page.get_by_role("button", name="Execute").press("Enter")
    expect(page.locator(".live-responses-table")).to_contain_text('"lemma": "subside"')
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_the_docs_send_a_form_and_may_load_only_the_servers_files(page, client):
    response = page.goto(str(client.base_url.join("/docs")))
    policy = "default-src 'self'; img-src data:; base-uri 'none'"
    assert response.headers["content-security-policy"] == policy
    page.get_by_role("button", name="POST /process Process").click()
    expect(page.get_by_placeholder("data")).to_have_value(re.compile("subsided"))
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(r"subside\tVERB\tVBD")
