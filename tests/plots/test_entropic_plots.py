import numpy as np
import pytest

import workbench as wb
from workbench.plots.entropic import search_figure, shuffle_figure, step_figure


@pytest.fixture(scope="module")
def model():
    return wb.discover(
        wb.simulate("lorenz", samples=1_500, noise=0.02), wb.Library(4), wb.EntropicRegression()
    )


def test_the_shuffle_plot_holds_every_shuffle_and_the_tolerance(model):
    plot = shuffle_figure(model, "y")
    assert plot.data[0].y.sum() == 200
    assert plot.layout.shapes[0].x0 == model.evidence.tolerance["y"]


def test_bars_stand_above_the_line_just_when_they_pass(model):
    for place, step in enumerate(model.evidence.steps["y"]):
        if step.term is not None:
            bars, line = step_figure(model, "y", place).data
            assert np.array_equal(bars.y > line.y[0], np.array(bars.customdata) > step.tolerance)
            assert bars.customdata[bars.text.index("▼")] == step.information[step.candidates.index(step.term)]


def test_the_search_plot_marks_each_added_term(model):
    added = next(trace for trace in search_figure(model, "x").data if trace.name == "added")
    assert {"x", "y"} <= set(added.text)


def test_a_wrong_equation_step_or_method_is_named(model):
    with pytest.raises(wb.InputError, match="equation must be one of"):
        search_figure(model, "w")
    with pytest.raises(wb.InputError, match="step must be"):
        step_figure(model, "x", 99)
    with pytest.raises(wb.InputError, match="EntropicRegression"):
        shuffle_figure(wb.discover(model.data, method=wb.STLSQ()), "x")
