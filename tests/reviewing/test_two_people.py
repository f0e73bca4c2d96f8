"""Two reviewers, each in a tab."""

from playwright.sync_api import expect

from tests.reviewing.tabs import enter, listen, log, marks, opened, press, says


def test_each_tab_keeps_its_name_and_answers_and_a_dispute_is_settled(open_page, app):
    ann, ben = (opened(open_page, app, name) for name in ("Ann", "Ben"))
    ann.bring_to_front()
    listen(ann, "00:55")
    ann.get_by_label("rain present").click()
    says(ann, "Saved: rain present")
    ben.bring_to_front()
    listen(ben, "00:55")
    expect(marks(ben)).to_have_count(0)
    press(ben, "o")
    expect(ben.locator("#disputes")).to_have_text("1")

    ann.bring_to_front()
    ann.reload()
    expect(ann.locator("#reviewer")).to_have_value("Ann")
    expect(marks(ann)).to_have_attribute("aria-label", "rain present")
    ann.click("[data-queue=disputed]")
    expect(ann.locator("#question")).to_contain_text("Do you hear rain")
    expect(ann.locator("#voices")).to_have_text("Disputed: Ann said present; Ben said absent.")
    listen(ann, "00:55")
    press(ann, "a")
    expect(ann.locator("#voices")).to_have_text("Ann settled it as absent.")
    expect(ann.locator("#disputes")).to_have_text("0")
    press(ann, "z")
    expect(ann.locator("#disputes")).to_have_text("1")
    assert [row for row in log(app) if row[2] == "rain"] == [
        ("Ann", 55, "rain", "present"),
        ("Ben", 55, "rain", "absent"),
    ]

    third = opened(open_page, app)
    expect(third.locator("#reviewer")).to_have_value("tester")
    enter(third, "#reviewer", " ann")
    expect(third.locator("#reviewer")).to_have_value("Ann")
