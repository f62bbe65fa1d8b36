"""The data panel's controls, each of which stands for an option of `load`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from workbench.data.loading import Reading
from workbench.data.options import DATE_ORDERS, DELIMITERS, NONE, SECONDS_IN, respelled
from workbench.data.table import Parts, Table
from workbench.errors import InputError
from workbench.panels import controls as ui
from workbench.panels.panel import Panel
from workbench.panels.picks import Picks

AUTOMATIC = {"Automatic": None}
CROP_STEPS = 1_000
_UNCROPPED = {"start": None, "stop": None}


def in_panel_words(message: str) -> str:
    """`step=NUMBER` becomes `Step: NUMBER`, after the control of that name."""
    message = message.replace("repair=False", "unticking Repair")
    return respelled(message, lambda option: f"{option.replace('_', ' ').capitalize()}: ")


class DataControls:
    """Calls `change(**options)` with whatever the user alters. `show` sets the controls from a result."""

    def __init__(self, panel: Panel, change: Callable[..., None]) -> None:
        self._change, self._parts = change, Parts("", ())
        self._options: Mapping[str, Any] = {}
        self.parts = Picks(lambda name: panel.attempt(lambda: self._pick_part(name)))
        self.states = Picks(lambda name: panel.attempt(lambda: self._pick("states", name)))
        self.inputs = Picks(lambda name: panel.attempt(lambda: self._pick("inputs", name)))
        self.time, self.run = (
            ui.choice("Time", "", AUTOMATIC),
            ui.choice("Run", "A column that tells runs apart.", AUTOMATIC),
        )
        self.start = ui.slider("From", "", 0.0, 0.0, 1.0, 0.001)
        self.stop = ui.slider("To", "", 1.0, 0.0, 1.0, 0.001)
        self._crop, self._span = ui.column(self.start, self.stop), (0.0, 1.0)
        self.repair = ui.toggle("Repair", "Fault codes and clipped values go missing.", True)
        self.menus = {
            "time_unit": ui.choice(
                "Time unit", "What timestamps are counted in.", AUTOMATIC | {u: u for u in SECONDS_IN}
            ),
            "delimiter": ui.choice("Delimiter", "", AUTOMATIC | {name: name for name in DELIMITERS}),
            "decimal": ui.choice("Decimal", "", AUTOMATIC | {". (point)": ".", ", (comma)": ","}),
            "date_order": ui.choice("Date order", "", AUTOMATIC | {order: order for order in DATE_ORDERS}),
        }
        self.boxes = {
            "step": ui.text(
                "Step", "The time between rows, in place of a column.", placeholder="such as 0.01"
            ),
            "names": ui.text("Names", "New names for the states.", placeholder="such as angle (rad), rate"),
            "missing": ui.text("Missing", "Fault codes besides the usual ones.", placeholder="such as -1, 0"),
            "header": ui.text("Header", "The row of names, or 0 for none."),
            "encoding": ui.text("Encoding", "If the names look garbled.", placeholder="such as cp1251"),
        }
        menus, boxes = self.menus, self.boxes
        self.columns = ui.column(self.time, self.states.box, self._crop)
        self.more = ui.fold(
            "Inputs, runs and step",
            self.inputs.box,
            self.run,
            boxes["step"],
            menus["time_unit"],
            boxes["names"],
            boxes["missing"],
            self.repair,
        )
        self.format = ui.fold(
            "File format",
            menus["delimiter"],
            menus["decimal"],
            menus["date_order"],
            boxes["header"],
            boxes["encoding"],
        )
        self.widgets = [self.parts.box, self.columns, self.more, self.format]
        for widget in self.widgets:
            ui.show(widget, False)

        for option in ("time", "run"):
            panel.watch(partial(self._choose_column, option), getattr(self, option))
        for option, control in (menus | boxes | {"repair": self.repair}).items():
            panel.watch(partial(self._read, option, control), control)
        panel.watch(self._read_crop, self.start, self.stop)

    def show(
        self,
        options: Mapping[str, Any],
        table: Table | None,
        reading: Reading | None,
        parts: Parts | None,
        error: str,
    ) -> None:
        """Each control shows what was given or, failing that, what was worked out."""
        self._options, self._parts = options, parts or Parts("", ())
        self.parts.offer(
            self._parts.option.capitalize(), "What to read.", self._parts.offered, self._parts.chosen
        )
        for option, menu in self.menus.items():
            ui.put(menu, options.get(option))
        for option, box in self.boxes.items():
            given = options.get(option, ())
            box.value = ", ".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
        self.repair.value = options.get("repair", True)
        for widget in (self.columns, self.more):
            ui.show(widget, table is not None)
        ui.show(self.format, table is None or any(column.cells is not None for column in table.columns))
        for fold in (self.more, self.format):
            asked = [c for c in fold.children[0].children if _title(c) and f"{_title(c)}: " in error]
            fold.selected_index = 0 if asked else fold.selected_index
        # A crop that leaves no rows must stay in view, to be undone.
        ui.show(self._crop, reading is not None or any(end in options for end in _UNCROPPED))
        if table:
            self._show_columns(table, reading)
        if reading:
            self._show_crop(*reading.span)

    def _show_columns(self, table: Table, reading: Reading | None) -> None:
        keys = [column.key for column in table.columns]
        for option in ("time", "run"):
            column = getattr(reading.roles, option) if reading else None
            shown = (column.key if column else NONE) if reading else self._options.get(option)
            getattr(self, option).options = [
                *AUTOMATIC.items(),
                ("None", NONE),
                *zip(keys, keys, strict=True),
            ]
            ui.put(getattr(self, option), shown)
        free = [key for key in keys if key not in (self.time.value, self.run.value)]
        for option, hint in (
            ("states", "The columns to explain."),
            ("inputs", "Measured columns that drive the states."),
        ):
            chosen = (
                [c.key for c in getattr(reading.roles, option)] if reading else self._options.get(option, ())
            )
            getattr(self, option).offer(option.capitalize(), hint, free, chosen)

    def _show_crop(self, first: float, last: float) -> None:
        self._span = (first, last)
        for option, end in (("start", first), ("stop", last)):
            slider = getattr(self, option)
            slider.value = min(max(self._options.get(option, end), first), last)
            slider.min, slider.max, slider.step = first, last, (last - first) / CROP_STEPS

    def _read(self, option: str, control: Any) -> None:
        value = control.value
        if option in self.boxes:
            value = _typed(option, value.strip()) if value.strip() else None
        self._change(**{option: value}, **(_UNCROPPED if option in ("step", "time_unit") else {}))

    def _read_crop(self) -> None:
        (first, last), near = self._span, self.start.step / 2
        start, stop = (float(f"{slider.value:.10g}") for slider in (self.start, self.stop))
        self._change(start=start if start > first + near else None, stop=stop if stop < last - near else None)

    def _choose_column(self, option: str) -> None:
        key, other = getattr(self, option).value, "run" if option == "time" else "time"
        freed = {
            r: [k for k in getattr(self, r).chosen if k != key]
            for r in ("states", "inputs")
            if self._options.get(r)
        }
        if key != NONE and self._options.get(other) == key:
            freed[other] = []
        self._change(
            **{option: key}, **{r: keys or None for r, keys in freed.items()}, **_UNCROPPED, names=None
        )

    def _pick(self, option: str, name: str) -> None:
        chosen = {r: [key for key in getattr(self, r).chosen if key != name] for r in ("states", "inputs")}
        chosen[option] = getattr(self, option).toggled(name)
        if not chosen["states"] and self.states.chosen:
            raise InputError("One state at least is needed. Pick another before dropping this one.")
        renamed = dict(zip(self.states.chosen, self._options.get("names", ()), strict=False))
        names = [renamed.get(key, key) for key in chosen["states"]] if renamed else None
        self._change(**{role: keys or None for role, keys in chosen.items()}, names=names)

    def _pick_part(self, name: str) -> None:
        """Other columns come with it, so every choice about columns starts afresh."""
        fresh = dict.fromkeys(("time", "run", "states", "inputs", "names", *_UNCROPPED))
        if self._parts.option == "sheet":
            self._change(sheet=name, **fresh)
        else:
            together = self._parts.together(name)
            self._change(variable=[n for n in self.parts.toggled(name) if n in together] or None, **fresh)


def _title(control: Any) -> str:
    return getattr(control, "description", "").removeprefix("<b>").partition("</b>")[0]


def _typed(option: str, text: str) -> Any:
    try:
        match option:
            case "step":
                return float(text.replace(",", "."))
            case "header":
                return int(text)
            case "missing":
                return [float(code) for code in text.replace("−", "-").replace(",", " ").split()]
            case "names":
                return [name.strip() for name in text.split(",")]
    except ValueError as error:
        raise InputError(
            f"{option.capitalize()} takes {'numbers' if option == 'missing' else 'a number'}; got {text!r}."
        ) from error
    return text
