"""The pages in a real browser: from no labels to a classifier, and on from there."""

import json
import shlex

import browser
import pytest
from planted import film, train
from support import rows

import rwta_tf

pytestmark = [
    pytest.mark.skipif(browser.PATH is None, reason="Chromium is not installed"),
    pytest.mark.usefixtures("no_signatures"),
]
ODD = '=<img src=x onerror=alert(1)>, "é" <!--'


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as running:
        yield running


@pytest.fixture
def page(chromium):
    with chromium.new_context(viewport={"width": 1366, "height": 768}) as context:
        tab, faults = context.new_page(), []
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("console", lambda message: faults.append(message.text))
        tab.on("request", lambda r: r.url.startswith(("file", "data", "blob")) or faults.append(r))
        yield tab
    assert not faults


def review(page, run, data, out):
    """Opens the page, and returns the row of each card."""
    rwta_tf.predict(run, data, out)
    page.goto((out / "review.html").as_uri())
    return [card["row"] for card in json.loads(page.text_content("#data"))["cards"]]


def add_class(page, name):
    page.keyboard.press("n")
    page.keyboard.type(name)
    page.keyboard.press("Enter")


def save_and_train(page, folder):
    """Runs the command that the page gives. Returns the saved rows and the new run."""
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(folder / "labels.csv")
    flags = dict(flag[2:].split("=", 1) for flag in shlex.split(page.text_content("pre"))[1:])
    rwta_tf.train(**flags | {"labels": folder / flags["labels"]})
    return rows(folder / "labels.csv"), flags["model_dir"]


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_from_no_labels_to_a_classifier_of_clips(page, tmp_path):
    for number, label in enumerate(["groom", "rear"] * 6):
        film(tmp_path / f"data/{ODD}{number} {label}.npy", 2, [(label, 0, 2)], number)
    cards = review(page, train(tmp_path), tmp_path / "data", tmp_path / "out")
    add_class(page, "groom")
    add_class(page, f"{ODD}</script>")
    keys = ["1" if "groom" in card["path"].rpartition(" ")[2] else "2" for card in cards]
    assert {*keys[:2]} == {"1", "2"}
    page.keyboard.type("".join(keys[:2]))
    assert "Training needs a second video or group" in page.text_content("#advice")
    page.keyboard.type("0u")
    page.reload()
    assert page.text_content("#count") == "2 new"
    page.keyboard.type("".join(keys[2:10]))
    assert page.text_content("#advice") == ""
    saved, run = save_and_train(page, tmp_path)
    assert len(saved) == 10 and all(row["file"][0] == "'" and not row["end"] for row in saved)

    review(page, run, tmp_path / "data", tmp_path / "out")
    for row in rows(tmp_path / "out/predictions.csv"):
        assert row["label"] == ("groom" if "groom" in row["file"] else f"'{ODD}</script>")
    assert page.text_content("#count") == "" and page.locator("#next .card").count() == 2
    assert_fits_a_phone(page)
    page.locator("#found .card").first.click()
    page.get_by_role("button", name="groom").click()
    assert page.text_content("#found .answered .answer") == "groom"
    page.goto(f"file://{run}/report.html")
    assert ODD in page.text_content("main")
    assert_fits_a_phone(page)


def test_a_few_moments_never_make_the_rest_background(page, tmp_path, capsys):
    events = [("groom", start, start + 5) for start in range(5, 110, 12)]
    film(tmp_path / "data/long.npy", 120, events)
    cards = review(page, train(tmp_path), tmp_path / "data", tmp_path / "out")[:20]
    add_class(page, "groom")

    def share(card):
        inside = sum(max(min(card["end"], b) - max(card["start"], a), 0) for _, a, b in events)
        return inside / (card["end"] - card["start"])

    for key, wanted in (("1", lambda card: share(card) > 0.8), ("0", lambda c: share(c) < 0.2)):
        assert page.is_disabled("#save")
        for number in (n for n, card in enumerate(cards) if wanted(card)):
            page.focus(f"#card-{number}")
            page.keyboard.press(key)
    _, run = save_and_train(page, tmp_path)
    assert "unlabelled time is ignored" in capsys.readouterr().out
    rwta_tf.predict(run, tmp_path / "data", tmp_path / "out")
    found = [float(row["start"]) for row in rows(tmp_path / "out/events.csv")]
    assert found == pytest.approx([start for _, start, _ in events], abs=1.1)


def test_earlier_labels_their_groups_and_their_background_are_kept(page, tmp_path):
    for day in range(4):
        folder = "old" if day < 3 else "new"
        film(tmp_path / f"all/{folder}/{day}.npy", 30, [("groom", 4, 8), ("rear", 20, 24)], day)
    lines = [
        f"{day}.npy,{rest},day{day}" for day in range(3) for rest in ("groom,4,8", "rear,20,24")
    ]
    run = train(tmp_path, "all/old", lines)
    rwta_tf.predict(run, tmp_path / "all/old", tmp_path / "out")
    cards = review(page, run, tmp_path / "all/new", tmp_path / "out")
    page.locator("#found .card").first.focus()
    page.keyboard.press("Enter")
    corrected = next(n for n, card in enumerate(cards) if card["label"] == "rear")
    page.focus(f"#card-{corrected}")
    page.keyboard.press("0")
    saved, _ = save_and_train(page, tmp_path)

    def labels_of(name):
        own = (row for row in saved if row["file"] == name)
        return sorted((float(r["start"]), float(r["end"]), r["label"], r["group"]) for r in own)

    for day in range(3):
        last = "none" if cards[corrected]["path"].endswith(f"{day}.npy") else "rear"
        parts = [(0, 4, "none"), (4, 8, "groom"), (8, 20, "none"), (20, 24, last), (24, 30, "none")]
        assert labels_of(f"old/{day}.npy") == [(*part, f"day{day}") for part in parts]
    assert labels_of("new/3.npy") == [(4, 8, "groom", "new/3.npy")]
