import shutil

import pytest

from tests.browser import harness
from workbench.app.lab import course


@pytest.mark.parametrize("path", course(), ids=lambda path: path.stem)
def test_each_notebook_serves_under_voila(browser, path, tmp_path):
    with harness.in_voila(browser, shutil.copy(path, tmp_path)) as screen:
        page = screen.page
        assert (
            page.locator('[data-mime-type="application/vnd.jupyter.error"], .wb-status.wb-failed').count()
            == 0
        )
        assert "Traceback" not in page.inner_text("body")
        heights = page.locator(".js-plotly-plot:visible").evaluate_all(
            "(all) => all.map((p) => p.clientHeight)"
        )
        assert heights
        assert min(heights) > 100
