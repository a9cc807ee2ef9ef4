"""The page and the API's docs in headless Chromium."""

import re
import shlex
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.etree import ElementTree

import pytest
from browser import chromium, chromium_browser  # noqa: F401

import arcspan

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)


LONG = "Owls hunt the small grey mice that live in the walls of the old barn, " * 3 + "and sleep."
# In place of Swagger UI, which takes seconds to load.
NO_SWAGGER = {"body": "function SwaggerUIBundle() {}", "content_type": "text/javascript"}
TWO_FRAMES = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@pytest.fixture
def tab(chromium, client):
    """An empty tab, which may ask for nothing from elsewhere."""
    asked = []
    chromium.on("request", lambda request: asked.append(request.url))
    yield chromium
    assert all(url.removeprefix("blob:").startswith(str(client.base_url)) for url in asked)


@pytest.fixture
def page(tab, client):
    """The page, which may log no error."""
    errors = []
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    tab.goto(str(client.base_url))
    expect(tab.locator(".picture svg")).to_have_count(2)
    yield tab
    assert not errors


def settle(page):
    expect(page.locator("#sentences")).to_have_attribute("aria-busy", "false")


def follow(page, client, **fields):
    """Open a link to the page. If it is open already, only the fragment changes."""
    page.goto(f"{client.base_url}/#{urlencode(fields)}")
    expect(page.locator("#text")).to_have_value(fields["text"])
    settle(page)


def form(page):
    settle(page)
    fields = (page.get_by_label(x).input_value() for x in ("Text", "Search pattern", "Model"))
    return *fields, page.get_by_role("switch").is_checked()


def overlap(one, other):
    a, b = one.bounding_box(), other.bounding_box()
    return all(
        a[start] < b[start] + b[size] and b[start] < a[start] + a[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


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
    pattern.fill("NP < <b>")
    expect(page.get_by_role("alert")).to_contain_text("NP < <b>")
    pattern.fill("{word:/.*script.*/}")
    expect(page.locator("mark").first).to_contain_text("script")

    arcspan.write(models["en-fast"](text), tmp_path / "a.conllu")
    saved = downloaded(page, page.get_by_role("button", name="Download CoNLL-U").click)
    assert saved == (tmp_path / "a.conllu").read_text("utf-8")
    svg = downloaded(page, page.get_by_role("button", name="Download SVG").first.click)
    assert "nsubj" in "".join(ElementTree.fromstring(svg).itertext())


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
    expect(page.locator("[data-entity]")).to_have_text(["PER", "LOC"])
    expect(page.get_by_role("status")).to_contain_text("2 entities")
    assert "Smith\tI-PER" in downloaded(page, page.get_by_role("button", name="IOB2").click)


def test_keyboard_alone_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 320, "height": 600})
    keys = page.keyboard
    keys.press("Control+a")
    keys.insert_text("Owls hunt the small grey mice that live in the walls of the old barn.")
    keys.press("Control+Enter")
    expect(page.locator("h2")).to_contain_text("old barn")
    for _ in range(13):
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

    page.get_by_label("Search pattern").fill("NP < (NP $++ SBAR < (S < (VP < /^VB/))) < )")
    caret = page.get_by_role("alert").locator("b").bounding_box()
    assert 0 < caret["x"] < 300


def test_the_docs_run_their_examples_and_may_load_only_the_servers_files(tab, client):
    tab.set_viewport_size({"width": 320, "height": 600})
    errors = []
    tab.on("console", lambda message: message.type == "error" and errors.append(message.text))
    response = tab.goto(str(client.base_url.join("/docs")))
    policy = "default-src 'self'; img-src data:; base-uri 'none'"
    assert response.headers["content-security-policy"] == policy
    for path, example, answer, field in (
        ("process", "[placeholder=data]", r"subside\tVERB\tVBD", "Whom to credit"),
        ("parse", "textarea", '"lemma": "subside"', "the whole dependency tree is right"),
    ):
        block = tab.locator(f'.opblock-post:has([data-path="/{path}"])')
        block.locator(".opblock-summary-control").press("Enter")
        # Swagger UI shows Execute before the example, and ignores it until then.
        expect(block.locator(example)).to_have_value(re.compile("subsided"))
        block.locator(".execute").press("Enter")
        expect(block.locator(".live-responses-table")).to_contain_text(answer)
        expect(block.locator("td", has_text=field).last).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 320 and not errors

    parse, process = map(shlex.split, tab.locator("header pre").inner_text().splitlines())
    assert parse[::2] == ["curl", "--json"] and set(process[2::2]) == {"-F"}
    assert '"lemma":"subside"' in client.post(parse[1], content=parse[3]).text
    fields = {name: (None, value) for name, value in (x.split("=") for x in process[3::2])}
    assert "subside\tVERB" in client.post(process[1], files=fields).json()["result"]


def test_the_page_says_what_a_model_lacks(tab, serving, models, client):
    # The names are swapped, so that only what a model gives can tell.
    with serving({"en-greedy": models["en-fast"], "en-fast": models["en-greedy"]}) as swapped:
        assert swapped.post("/draw", json={"text": "No names."}).json()["lacks"] == []
    follow(tab, client, text="Owls hunt the mice with hats.")
    sure = models["en-fast"]("Owls hunt the mice with hats.").sentences[0].confidence
    expect(tab.locator(".confidence")).to_have_text(f"confidence {sure:.2f}")
    expect(tab.get_by_role("note")).to_be_hidden()
    expect(tab.get_by_text("Dashed lines are doubtful")).to_be_in_viewport()
    assert tab.locator("#help").bounding_box()["y"] < tab.locator("h2").bounding_box()["y"]

    tab.get_by_label("Model").select_option("en-greedy")
    expect(tab.get_by_role("note")).to_have_text(
        "en-greedy gives no constituents, entities or confidences. "
        "Nothing is dashed, however doubtful the parse."
    )
    expect(tab.locator(".dependency")).to_be_visible()
    expect(tab.locator(".constituency, .confidence")).to_have_count(0)
    expect(tab.get_by_text("Dashed lines are doubtful")).to_be_hidden()
    expect(tab.get_by_role("button", name="relative clauses")).to_be_disabled()
    expect(tab.get_by_role("button", name="who did what")).to_be_enabled()


def test_the_address_keeps_the_form(page):
    page.route("**/swagger-ui-bundle.js", lambda route: route.fulfill(**NO_SWAGGER))
    state = "Zoë & I <b>won</b> 100% + #1.\nYes?", "{} $++ {}=a", "en-greedy", True
    page.get_by_label("Model").select_option(state[2])
    page.get_by_role("switch").check()
    page.get_by_label("Search pattern").fill(state[1])
    page.get_by_label("Text").fill(state[0])
    page.reload()  # before the pause after which the address is written
    assert form(page) == state
    fields = dict(parse_qsl(urlsplit(page.url).fragment))
    assert fields == {"text": state[0], "pattern": state[1], "model": state[2], "enhanced": "1"}
    assert page.locator("#sentences h2 b").count() == 0

    for link, back in (
        ("API", page.go_back),
        ("Pattern syntax", page.get_by_role("link", name="Back to the page").click),
        ("API", page.get_by_role("link", name="Back to the page").click),
    ):
        state = state[0] + " Go.", *state[1:]
        page.get_by_label("Text").fill(state[0])
        with page.expect_navigation(url=re.compile("/(docs|syntax)#")):
            page.get_by_role("link", name=link).click()
        back()
        assert form(page) == state

    with page.expect_navigation(url=re.compile("/syntax#")):
        page.get_by_role("link", name="Pattern syntax").click()
    page.get_by_role("link", name="{} <nsubj {}").click()
    assert form(page) == (state[0], "{} <nsubj {}", *state[2:])


def test_typing_does_not_flood_the_history(tab, client):
    tab.clock.install()
    follow(tab, client, text="Owls")
    tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 3600)
    tab.evaluate("""() => {
        const replace = history.replaceState.bind(history);
        window.writes = 0;
        history.replaceState = (...given) => (window.writes++, replace(...given));
    }""")
    length = tab.evaluate("history.length")
    tab.get_by_label("Text").fill("")
    for letter in "Bats fly.":
        tab.keyboard.insert_text(letter)
        tab.clock.run_for(100)
    tab.clock.run_for(400)
    assert tab.evaluate("[writes, history.length]") == [1, length]
    assert tab.evaluate("location.hash") == "#text=Bats+fly.&model=en-fast"


def test_a_pasted_link_is_followed_and_a_bad_one_explained(page, client):
    follow(page, client, text="Bats fly.", pattern="{$}", model="en-greedy")
    expect(page.locator("mark")).to_have_text("fly")
    follow(page, client, text="Owls hunt.", model="<img src=x>")
    assert form(page) == ("Owls hunt.", "", "en-fast", False)
    expect(page.get_by_role("alert")).to_contain_text("no model “<img src=x>”, so en-fast is used")
    page.go_back()
    expect(page.locator("mark")).to_have_text("fly")
    expect(page.get_by_role("alert")).to_be_hidden()
    for number, damage in enumerate(("%E2%8", "&patt", "&enhanced=maybe")):
        page.goto(f"{client.base_url}/#text=Cut+{number}{damage}")
        expect(page.locator("h2")).to_contain_text(f"Cut {number}")
        expect(page.get_by_role("alert")).to_contain_text("This link is damaged")


def test_the_arrow_keys_go_on_under_a_resting_mouse(tab, client):
    tab.set_viewport_size({"width": 500, "height": 900})
    follow(tab, client, text=LONG)
    for svg in tab.locator(".picture svg").all():  # a tree that scrolls has its full size
        assert svg.bounding_box()["width"] == int(svg.get_attribute("width")) > 500
    tab.locator('.dependency [data-word="3"]').click()
    for number in range(4, 20):
        tab.keyboard.press("ArrowRight")
        tab.evaluate(TWO_FRAMES)
        assert tab.locator("#tip strong").inner_text().endswith(f"({number})")
    expect(tab.locator(".pointed")).to_be_in_viewport()
    tab.locator('.dependency [data-word="18"]').hover()
    expect(tab.get_by_role("tooltip")).to_contain_text("hunt (18)")
    tab.locator(".picture").first.evaluate("view => view.scrollBy(1000, 0)")
    expect(tab.get_by_role("tooltip")).to_be_hidden()


def test_a_tip_does_not_cover_its_words(page):
    tip, word = page.get_by_role("tooltip"), page.locator('.dependency [data-word="7"]')
    page.locator('[data-arc="6"] text').hover()
    expect(tip).to_contain_text("det of farm")
    assert not overlap(tip, page.locator('.dependency [data-word="6"]'))
    page.locator('.constituency [data-span="1-2"] text').hover()
    expect(tip).to_contain_text("Maria Costa")
    assert not overlap(tip, page.locator('.constituency [data-word="1"] text').last)
    for edge in ("end", "start"):
        word.evaluate("(word, block) => word.scrollIntoView({block})", edge)
        word.hover()
        expect(tip).to_contain_text("farm (7)")
        expect(tip).to_be_in_viewport(ratio=1)
        assert not overlap(tip, word)


def test_jumping_between_matches(tab, client):
    tab.set_viewport_size({"width": 400, "height": 700})
    text = f"Bats sleep. {'It rains. ' * 69}{LONG} {'It snows. ' * 5}"
    follow(tab, client, text=text, pattern="VP < (__ < sleep) !< VP")
    position, current = tab.locator("#position"), tab.locator(".picture [aria-current]")

    def expect_match(number, sentence):
        expect(position).to_have_text(f"Match {number} of 2")
        expect(position).to_be_in_viewport()
        expect(current.locator("text").last).to_be_in_viewport(ratio=0.9)
        assert not overlap(current.locator("text").last, tab.locator("#matches"))
        expect(tab.locator(".sentence", has=current).locator("h2 span")).to_have_text(sentence)

    expect(position).to_have_text("2 matches")
    tab.locator("#previous").click()
    expect_match(2, "71")
    expect(current).to_have_text("VP")
    tab.keyboard.press("n")
    expect_match(1, "1")
    tab.keyboard.press("p")
    expect_match(2, "71")

    tab.locator("#pattern").fill("{word:sleep}")
    tab.keyboard.press("Enter")
    expect_match(1, "1")
    tab.locator("#next").click()
    expect_match(2, "71")
    tab.keyboard.press("Shift+Tab")
    tab.keyboard.press("Enter")
    expect_match(1, "1")


def test_matches_past_the_listed_ones_are_reached(tab, client):
    follow(tab, client, text=LONG, pattern="{}")
    tab.get_by_role("button", name="Previous match").click()
    expect(tab.locator("#position")).to_have_text("Match 51 of 51")
    expect(tab.locator('.dependency [data-word="51"][aria-current]')).to_be_in_viewport()


def expect_failure(page, *causes):
    for cause in causes:
        expect(page.get_by_role("alert")).to_contain_text(cause)
    expect(page.locator(".sentence")).to_have_count(0)
    expect(page.get_by_role("button", name="Download CoNLL-U")).to_be_disabled()
    for name in ("Download IOB2", "Next match"):
        expect(page.get_by_role("button", name=name)).to_be_hidden()


def retry(page):
    page.unroute_all(behavior="ignoreErrors")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator(".picture").first).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_failed_request_leaves_nothing_stale(tab, client):
    follow(tab, client, text="Maria left Rome.", pattern="NP")
    full = {"detail": "the server's queue is full; try again shortly"}
    for fail, cause in (
        (lambda route: route.fulfill(status=503, json=full), "503 Service Unavailable: the server"),
        (lambda route: route.fulfill(status=503, body="<h1>Down</h1>"), "503 Service Unavailable."),
        (lambda route: route.fulfill(body="<h1>Log in</h1>"), "cannot be read"),
        (lambda route: route.abort(), "cannot be reached"),
    ):
        tab.route("**/draw", fail)
        tab.get_by_label("Text").fill("John left Paris.")
        tab.keyboard.press("Control+Enter")
        expect_failure(tab, "The text was not parsed", cause)
        retry(tab)
    assert "Paris" in downloaded(tab, tab.get_by_role("button", name="Download CoNLL-U").click)
    tab.get_by_label("Text").fill("a " * 10_001)
    expect_failure(tab, "This page takes up to 20,000 characters")


def test_a_hung_request_times_out(tab, client):
    tab.clock.install()
    follow(tab, client, text="Maria left Rome.")
    held = []
    tab.route("**/draw", lambda route: held.append(route))
    with tab.expect_request("**/draw"):
        tab.get_by_label("Text").fill("John left Paris.")
    for name in ("Download CoNLL-U", "Download IOB2"):
        expect(tab.get_by_role("button", name=name)).to_be_disabled()
    tab.clock.fast_forward(2000)
    expect(tab.get_by_role("status")).to_have_text("Waiting for the server…")
    tab.clock.fast_forward(60_000)
    expect_failure(tab, "did not answer within 60 seconds")
    retry(tab)
    expect(tab.locator("h2")).to_contain_text("Paris")


def test_a_new_request_cancels_the_one_before(tab, client):
    follow(tab, client, text="Owls hunt.")
    tab.route("**/draw", lambda route: "New" in route.request.post_data and route.continue_())
    with tab.expect_request("**/draw"):
        tab.get_by_label("Text").fill("Old text.")
    with tab.expect_event("requestfailed"):
        tab.get_by_label("Text").fill("New text.")
    expect(tab.locator("h2")).to_contain_text("New text.")
    expect(tab.get_by_role("alert")).to_be_hidden()


def test_a_list_of_models_that_fails_or_hangs_is_reported(tab, client):
    tab.clock.install()
    tab.route("**/models", lambda route: route.fulfill(status=503))
    follow(tab, client, text="Owls hunt.", model="en-greedy")
    expect_failure(tab, "The list of models did not load", "503")
    held = []
    tab.route("**/models", lambda route: held.append(route))
    with tab.expect_request("**/models"):
        tab.get_by_role("button", name="Try again").click()
    tab.clock.fast_forward(60_000)
    expect_failure(tab, "The list of models did not load", "60 seconds")
    retry(tab)
    assert form(tab) == ("Owls hunt.", "", "en-greedy", False)
    expect(tab.get_by_role("option")).to_have_text(["en-fast", "en-greedy"])
