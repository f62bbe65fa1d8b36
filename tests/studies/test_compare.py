import pytest

import workbench as wb
from workbench.studies.compare import compare_methods

QUICK = {"low": wb.STLSQ(0.001), "right": wb.STLSQ(0.1)}


@pytest.fixture(scope="module")
def data():
    return wb.simulate("rossler", samples=4_000, noise=0.01)


def test_every_method_gets_a_row_with_its_own_fit(data):
    comparison = compare_methods(data)
    assert {type(entry.method) for entry in comparison} == {
        wb.STLSQ,
        wb.Lasso,
        wb.EntropicRegression,
        wb.Automatic,
    }
    for entry in comparison:
        assert str(entry.model) == str(wb.discover(data, method=entry.method))
        assert entry.seconds > 0
    assert comparison["Automatic"].cells()[1:3] == ("7", "exact")


def test_a_failure_keeps_the_other_rows(data):
    comparison = compare_methods(data, methods={"<b>given": wb.STLSQ(derivative="given"), **QUICK})
    assert [entry.model is None for entry in comparison] == [True, False, False]
    assert "spurious" in comparison["low"].cells()[2]
    assert comparison["<b>given"].failure in str(comparison)
    assert "<b>" not in comparison._repr_html_()


def test_without_a_truth_nothing_is_called_right(data):
    table = compare_methods(data.without_truth, methods=QUICK).table()
    assert table.header == ("Method", "Terms", "Forecast error", "Horizon", "Verdict", "Time")


def test_it_fills_in_and_can_be_cancelled(data):
    def stop_after_one(update):
        if update.preview.entries:
            raise wb.Cancelled

    with pytest.raises(wb.Cancelled):
        compare_methods(data, methods=QUICK, progress=stop_after_one)
