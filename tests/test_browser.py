"""The workbench and the HTML file, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.responses import HTMLResponse
from test_reports import noisy

import spanwright as sw
from spanwright.web.app import create_app
from spanwright.web.server import running

pytestmark = [
    pytest.mark.process,
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH"),
]
MARKUP = (
    'Maria said <img src=x onerror="alert(1)"> &amp; </svg><script>alert(2)</script> in Berlin.'
)


@pytest.fixture(scope="module")
def url(en):
    en.explain("Compile before the browser waits.")
    with running(create_app(en)) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser, url):
    """Fails on a script's error, a dialog, a breach of the policy or a request to the network."""
    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda line: "Security Policy" in line.text and problems.append(line.text))
    page.on(
        "request",
        lambda x: x.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(x.url),
    )
    page.goto(url)
    yield page
    page.close()
    assert not problems


def enter(page, text):
    page.fill("#text", text)
    expect(page.locator("#doc")).to_have_attribute("aria-busy", "false")


def test_layers_and_a_click(page):
    enter(page, "😀 Maria Lopez flew to Berlin.")
    for name in "Entities", "Dependencies", "Facts", "Words", "Constituents":
        expect(page.locator(f"[data-name={name}]")).to_be_visible()
    page.locator("mark[data-layer=spans]", has_text="Berlin").click()
    expect(page.locator("#why h2")).to_have_text("Berlin")
    expect(page.locator("#why dl")).to_contain_text("LOC")
    assert page.locator("#why tr").count() > 3
    page.locator(".relation", has_text="root").click()
    expect(page.locator("#why")).to_contain_text("the root")
    page.locator(".word[data-layer=constituents]", has_text="Lopez").click()
    expect(page.locator("#why h2")).to_have_text("Lopez")


def test_roles_and_mentions_explain_themselves(page, en):
    if "roles" not in en.layers:
        pytest.skip("this en has no roles")
    enter(page, "Maria sold her house.")
    expect(page.locator(".facts li")).to_have_count(1)
    page.locator("mark[data-layer=roles]", has_text="her house").click()
    expect(page.locator(".decision dd").first).to_contain_text("ARG1 of sold")
    page.locator("mark[data-layer=coref]", has_text="her").last.click()
    expect(page.locator(".decision dd").first).to_contain_text("Maria")
    page.fill("#text", "Rain fell.")
    expect(page.locator("[data-name=Coreference]")).to_contain_text("No chains.")


def test_a_slow_first_answer_is_announced(page):
    page.route("**/view", lambda route: None)
    page.reload()
    page.wait_for_selector("#doc[aria-busy=true]")
    assert "Annotating" in page.evaluate("getComputedStyle(doc, '::before').content")


def test_the_keyboard_alone(page):
    enter(page, "Maria Lopez flew to Berlin.")
    for key in "Tab", "Tab", "Enter":
        page.keyboard.press(key)
    expect(page.locator("#why h2")).to_have_text("Maria Lopez")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#why h2")).to_have_text("Berlin")
    page.keyboard.press("Escape")
    expect(page.locator("#why")).to_be_empty()


def test_markup_stays_text(page, en, tmp_path):
    enter(page, MARKUP)
    page.locator(".sw-word", has_text="<").first.locator(".sw-lead").click()
    expect(page.locator("#why h2")).to_contain_text("<")
    assert not page.locator("main img, main script").count()
    sw.write([en(MARKUP), sw.Doc(MARKUP)], tmp_path / "out.html")
    page.goto((tmp_path / "out.html").as_uri())
    expect(page.locator(".sw-text").last).to_have_text(MARKUP)
    assert not page.locator("img, script").count()


def test_long_thai_and_arabic_text_fit_a_narrow_dark_window(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    for text in "the cat saw a dog and " * 20, "ฉันชอบกินข้าว" * 20, "زار الرئيس مدينة القاهرة":
        enter(page, text)
        assert page.locator("html").evaluate("x => x.scrollWidth") <= 360
    first, second = (page.locator(".sw-word").nth(n).bounding_box()["x"] for n in (0, 1))
    assert first > second
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 23)")


def test_too_long_a_text_is_refused_and_the_page_goes_on(page):
    enter(page, "a " * 10_001)
    expect(page.locator("#error")).to_contain_text("over 20,000 characters")
    enter(page, "Hello.")
    expect(page.locator("#error")).to_be_empty()
    expect(page.locator(".sw-word")).to_have_count(2)


def test_the_page_of_the_api(page):
    page.get_by_role("link", name="API").click()
    expect(page.locator("main")).to_contain_text("10,000 texts")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#answer")).to_contain_text('"label":"PER"')


def test_another_site_can_link_but_not_call(page, url):
    async def other_site(scope, receive, send):
        if scope["type"] == "http":
            await HTMLResponse(f'<a href="{url}">Go</a>')(scope, receive, send)

    with running(other_site) as other:
        page.goto(other)
        call = """url => fetch(url + "/annotate", {method: "POST", body: '{"texts": []}'})
            .then(() => "read", () => "refused")"""
        assert page.evaluate(call, url) == "refused"
        page.click("a")
        expect(page.locator("#text")).to_be_visible()


def test_in_a_report_markup_stays_text_and_the_page_fits(browser, tmp_path):
    path = tmp_path / "report.html"
    markup = "<img/src=x/onerror=alert(1)>\"'&amp;</style><script>"
    train, test = (noisy(200, 60, seed, markup) for seed in (0, 1))
    sw.evaluate(sw.train("tag", *train), *test, report=path, train=train)
    page, asked = browser.new_page(java_script_enabled=False), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(path.as_uri())
    assert asked == [path.as_uri()]
    assert page.locator("img, script, body style").count() == 0
    assert markup in page.locator(".context mark").first.inner_text()
    assert markup.upper() in page.locator("#labels .sw-chip").first.inner_text()
    assert markup in page.locator(".terms").first.inner_text()

    assert not page.locator(".whole table").is_visible()
    page.click(".whole summary")
    assert page.locator(".whole tbody tr").count() == 60
    assert page.locator(".whole td").first.bounding_box()["width"] > 24
    for width in 1280, 390:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    inks = []
    for media, scheme in ("screen", "light"), ("screen", "dark"), ("print", "dark"):
        page.emulate_media(media=media, color_scheme=scheme)
        inks.append(page.evaluate("getComputedStyle(document.body).color"))
    assert inks[0] == inks[2] != inks[1]
    assert page.locator(".error").last.bounding_box()["height"]  # Folded groups print too.
    page.close()
