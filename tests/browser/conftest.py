"""Fixtures that open a page and return its `Screen`. Every test here is slow."""

from contextlib import ExitStack

import pytest

from tests.browser import harness


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module")
def browser():
    if harness.CHROMIUM is None:
        pytest.skip("browser tests need `chromium` on the PATH")
    with harness.chromium() as started:
        yield started


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


@pytest.fixture
def dashboard(browser, stack):
    """`dashboard(*arguments)` runs the `workbench` command and opens its page."""

    def start(*arguments, **look):
        url = stack.enter_context(harness.server("workbench", *arguments))
        return stack.enter_context(harness.visit(browser, url, **look)).settle()

    return start


@pytest.fixture
def voila(browser, stack, tmp_path):
    """`voila(*cells)` serves a notebook of these cells."""
    return lambda *cells, **look: stack.enter_context(
        harness.in_voila(browser, harness.write_notebook(tmp_path, *cells), **look)
    )


@pytest.fixture
def lab(browser, stack, tmp_path):
    """`lab(*cells)` runs a notebook of these cells in JupyterLab."""
    return lambda *cells, **look: stack.enter_context(
        harness.in_lab(browser, harness.write_notebook(tmp_path, *cells), **look)
    )
