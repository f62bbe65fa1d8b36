from tests.browser.harness import expect

PANEL = """
import workbench as wb
wb.EntropicPanel(wb.simulate("rossler", samples=2_000, dt=0.05, noise=0.01, outliers=0.05))
"""


def test_the_panel_follows_its_controls(voila):
    screen = voila(PANEL)
    page = screen.page
    expect(page.locator(".wb-key")).to_contain_text("7 right")
    for name in ("entropic-step", "entropic-search", "entropic-shuffles"):
        assert screen.plot(name).bounding_box()["height"] > 200

    bars = screen.traces("entropic-step")
    screen.press("Next")
    expect(page.get_by_text("x′, step 2 of")).to_be_visible()
    assert screen.settle().traces("entropic-step") != bars
    screen.press("Next")
    expect(page.get_by_text("Halt 1:")).to_be_visible()
    screen.press("z′")
    expect(page.get_by_text("z′, step 3 of")).to_be_visible()

    screen.settle().plot("entropic-search").locator(".point").first.click(force=True)
    expect(page.get_by_text("z′, step 1 of")).to_be_visible()

    search = screen.settle().traces("entropic-search")
    screen.type("α", 0.9)
    expect(screen.plot("entropic-shuffles")).to_contain_text("20 of 200 shuffles exceed it")
    assert screen.settle().traces("entropic-search") != search

    screen.type("Tolerance", 1)
    expect(page.get_by_text("1.000 nats, set directly")).to_be_visible()
    expect(page.locator(".wb-key")).to_contain_text("missing")

    screen.type("α", 0.99)
    expect(page.locator(".wb-key")).to_contain_text("7 right")
    screen.press("Classic")
    expect(page.locator(".wb-key")).to_contain_text("missing")

    screen.press("Information")
    screen.choose("Estimator", "Histogram")
    expect(screen.control("Bins")).to_be_visible()
    screen.settle()
