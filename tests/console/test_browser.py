"""The console in real Chromium, from a first run on. The tests share one daemon, and build on each other."""

import re
import signal
from contextlib import closing
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.daemon import TOKEN, Site, photo, photos
from tests.support.cameras import HttpCamera
from tests.support.faces import scene
from tests.support.processes import PATIENCE_S, eventually, program

MARKUP = "<b>x</b><img src=x>"
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # noqa: E501

expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=QUIET.split())


@pytest.fixture(scope="module")
def site(models, browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    (folder / "config.yaml").write_text("")
    with closing(Site(folder / "gallery", "--config", folder / "config.yaml")) as site:
        site.status()
        yield site


@pytest.fixture(scope="module")
def camera(site):
    """With it, the first run is over: the daemon has a camera, and the person `resident`."""
    site.http.post("/api/people", data={"name": "resident"}, files=photos(1, range(4))).raise_for_status()
    with closing(HttpCamera()) as camera:
        (site.gallery.parent / "config.yaml").write_text(f"cameras: {{'<i>door': '{camera.url}'}}")
        site.process.send_signal(signal.SIGHUP)
        site.expect("camera", state="online")
        yield camera


@pytest.fixture
def page(browser, site):
    """Fails a test in which a script throws, the content policy is broken, or another host is asked."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_S * 1000)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        own = (site.url, f"blob:{site.url}", "data:")
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        yield page
    assert not faults


def enter(page, site, section=None):
    page.goto(f"{site.url}/#token={quote(TOKEN, safe='')}")
    expect(page.get_by_role("heading", name="Live")).to_be_visible()
    if section:
        go(page, section)


def go(page, section):
    page.get_by_role("navigation").get_by_role("link", name=section).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text(section)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_signing_in_and_out(page, site):
    page.goto(f"{site.url}/docs")
    for token, outcome in (("wrong", "not this daemon's"), (TOKEN, "Name the faces in one photo")):
        page.get_by_label("paste the token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome)).to_be_visible()
    page.get_by_text("/api/identify", exact=True).click()
    expect(page.locator("details[open] pre").first).to_contain_text("-F photo=@FILE")
    press(page, "Sign out")
    page.reload()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_first_person_is_added_by_dropping_photos_then_renamed_and_erased(page, site):
    enter(page, site)
    assert "token" not in page.url and not page.context.cookies()
    expect(page.get_by_text("crcstream serve --source 0")).to_be_visible()
    press(page, "Add a person")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill(MARKUP)
    files = [[f"{i}.pgm", list(photo(0, i))] for i in range(3)] + [
        ["other.pgm", list(photo(5))],
        ["<u>.txt", [1]],
    ]
    dropped = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        files,
    )
    dialog.locator(".dropzone").dispatch_event("drop", {"dataTransfer": dropped})
    press(dialog, "Add")
    outcomes = ["Added"] * 3 + ["Held back: it looks unlike", "<u>.txtSkipped: not a picture"]
    expect(dialog.get_by_role("listitem")).to_contain_text(outcomes)
    press(dialog, "Add anyway")
    expect(dialog.get_by_role("listitem").nth(3)).to_contain_text("Added")
    press(dialog, "Done")

    go(page, "People")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_alt_text("Sample 4")).to_have_js_property("naturalWidth", 112)
    press(page, "Delete sample 4")
    press(dialog, "Delete")
    expect(page.locator(".sample")).to_have_text(["0.pgm", "1.pgm", "2.pgm"])
    press(page, "Rename")
    page.keyboard.type("..")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("..")
    press(page, "Erase")
    press(dialog, "Erase")
    expect(page.get_by_role("heading", name="People")).to_be_visible()
    assert not {MARKUP, ".."} & set(site.people())


def test_a_stranger_in_the_live_view_is_enrolled_by_keyboard(page, site, camera):
    enter(page, site)
    stranger = site.show(camera, scene(1, 2), "rejected")
    expect(page.locator(".camera footer")).to_contain_text("<i>doorOnline")
    expect(page.locator(".box.named")).to_have_text("resident")
    expect(page.get_by_label("Recent events")).to_contain_text("Unknown")
    box, view = page.locator(".box.rejected"), page.locator(".view").bounding_box()
    assert (box.bounding_box()["x"] - view["x"]) / view["width"] == pytest.approx(
        stranger["box"][0] / 640, abs=0.02
    )
    brief = {"seconds": 0.2}  # a still picture gains nothing from the full four
    page.route("**/capture", lambda route: route.continue_(post_data=route.request.post_data_json | brief))
    box.press("Enter")
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".box.named").filter(has_text=MARKUP)).to_be_visible()
    expect(page.get_by_label("Recent events")).to_contain_text(MARKUP)

    go(page, "History")
    page.get_by_label("Person").select_option(label=MARKUP)
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"{re.escape(MARKUP)}Identified<i>door")])
    page.get_by_label("Until").fill("2020-01-01T00:00")
    expect(page.get_by_text("No events")).to_be_visible()

    go(page, "Live")
    expect(page.get_by_label("Recent events")).to_contain_text(MARKUP)
    site.http.delete(f"/api/people/{site.people()[MARKUP]['id']}").raise_for_status()
    expect(page.locator("body")).not_to_contain_text(MARKUP)


def test_review_explains_names_and_denies(page, site, camera):
    def both_rejected():
        return [face.reason for face in site.control.preview("<i>door", 16).faces] == ["unknown"] * 2

    camera.picture = scene()
    eventually(lambda: not site.status().cameras[0].tracks)
    camera.picture = scene(6, 7)
    eventually(both_rejected)
    enter(page, site, "Review")
    cards, dialog = page.locator(".visit"), page.get_by_role("dialog")
    expect(cards.nth(1)).to_be_visible()
    press(cards.first, "Explain")
    expect(dialog.get_by_role("img")).not_to_have_js_property("naturalWidth", 0)
    page.keyboard.press("Escape")
    press(cards.first, "Not this person")
    press(dialog, "Keep as an example")
    expect(page.get_by_role("status")).to_contain_text("that was not resident")
    page.reload()
    press(cards.first, "This is…")
    dialog.get_by_label("Name").fill("neighbour")
    press(dialog, "Add sample")
    site.expect("identified", identity="neighbour")
    assert site.people()["resident"]["exclusions"] == 1


def test_every_page_fits_a_phone_and_only_the_live_page_asks_for_pictures(page, site, camera):
    long_name = "W" * 128
    site.http.patch("/api/people/resident", json={"name": long_name}).raise_for_status()
    site.show(camera, scene(1), "identified", identity=long_name)
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    enter(page, site)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for section, content in {
        "Live": ".box",
        "People": ".tile",
        "Review": "h1",
        "API": "summary",
        "History": "td",
    }.items():
        go(page, section)
        expect(page.locator(content).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, section
    asked.clear()
    with page.expect_request("**/api/status"):
        pass
    assert not any("preview" in url for url in asked)

    background = "+getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)"
    assert page.evaluate(background) < 50
    press(page, "Switch light and dark")
    page.reload()
    assert page.evaluate(background) > 200
