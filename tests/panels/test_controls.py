import pytest

import workbench as wb
from workbench.panels import controls as ui


def test_a_menu_can_go_back_to_an_entry_whose_value_is_none():
    menu = ui.choice("Degree", "", {"Automatic": None, "2": 2})
    for choose in (lambda: ui.put(menu, None), lambda: menu.set_state({"index": 0})):
        menu.value = 2
        choose()
        assert (menu.value, menu.index, menu.label) == (None, 0, "Automatic")


def test_a_slider_holds_any_value_exactly_and_follows_its_ends():
    slider = ui.log_slider("Threshold", "", 0.1, 0.01, 1.0)
    slider.value = 12.345
    assert (slider.value, slider.min, slider.max) == (12.345, 0.01, 12.345)
    slider.max = 2.0
    assert slider.value == 2.0
    for bad in (0.0, float("nan")):
        with pytest.raises(wb.InputError):
            slider.value = bad


def test_labels_and_cells_stay_text():
    assert "<img" not in ui.slider("<img>", "<img>", 1, 0, 2, 1).description + ui.table(
        ["<img>"], [["<img>"]]
    )
