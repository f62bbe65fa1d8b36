"""Which columns are time, runs, inputs and states."""

import re
from dataclasses import dataclass

import numpy as np

from workbench.arrays import Floats
from workbench.data.names import split_unit
from workbench.data.options import NONE, Choices
from workbench.data.table import Column, Table, listed, quoted
from workbench.errors import InputError

MOSTLY = 0.8  # of a clock's steps go one way, and of an even clock's are alike, despite gaps and restarts
JITTER = 0.1  # how far the steps of an even clock stray from their median
EXACT, RARELY = 1e-3, 0.05  # a computed clock's steps agree this closely, on all but this share of them
SPARSE = 0.1  # a column with a smaller share of its cells filled is a marker, not a measurement
FEWEST_ROWS_A_RUN = 3
TOP_CELLS = 50

_WRAPPED_NUMBER = re.compile(r"(?=.*\d[.,]\d)[\W\d_eE]{1,80}")  # such as [1.5 or 2.5 ± 0.1

_TIME_WORDS = (
    "time|times|timestamp|datetime|date|elapsed|epoch|"
    "zeit|datum|temps|tiempo|tijd|czas|tid|fecha|время|时间|時間"
)
_SPANS = (
    "ms|us|msec|millis|micros|secs?|seconds?|minutes?|hours?|days?|weeks?|months?|years?|yr|jahr|année|año"
)
_TIME = re.compile(
    rf"t ?[0-9]?|time[0-9]|tt|ts|tout|tspan|tvec|tempo|{_SPANS}|t (s|h|min|{_SPANS})"
    rf"|(.* )?({_TIME_WORDS})( .*)?"
)
_TIME_UNIT = re.compile(rf"|[mµμn]?s|h|hrs?|min|d|a|y|{_SPANS}")
_COUNTER = re.compile(
    r"|unnamed \d+|i|k|n|no|nr|id|idx|index|(row|sample|frame|scan|record|step)s?( (no|nr|number|id))?"
)
_RUN = re.compile(
    r"(run|trial|traj|trajectory|experiment|exp|replicate|rep|series|subject|track)( ?(id|no|nr|number))?|id"
)


@dataclass(frozen=True, eq=False)
class Roles:
    """The columns in each role. `counts` says that `time` only numbers the samples."""

    time: Column | None
    counts: bool
    run: Column | None
    states: tuple[Column, ...]
    inputs: tuple[Column, ...]
    notes: tuple[str, ...]


def is_time_label(label: str) -> bool:
    return bool(_TIME.fullmatch(_words(label)))


def is_run_label(label: str) -> bool:
    return bool(_RUN.fullmatch(_words(label)))


def assign_roles(table: Table, choices: Choices) -> Roles:
    """Take the user's choices, and work out the rest."""
    time, run = (
        None if name in (None, NONE) else table.find(str(name)) for name in (choices.time, choices.run)
    )
    states, inputs = ([table.find(name) for name in names] for names in (choices.states, choices.inputs))
    taken = [column for column in (time, run, *states, *inputs) if column]
    if twice := [column.key for column in taken if taken.count(column) > 1]:
        raise InputError(f"{twice[0]} is chosen twice. Give it one role: time, run, state or input.")
    free = [column for column in table.columns if column not in taken]
    notes = []

    if choices.run is None and table.runs is None and (run := next(filter(_names_runs, free), None)):
        free.remove(run)
        notes.append(f'The column {run.key} parts the rows into runs; to read them as one, give run="none".')
    counters = [column for column in free if _counts_rows(column, first=column is table.columns[0])]
    counter = counters[-1] if counters else None
    if choices.time is None:
        time = _find_time(table, [column for column in free if column not in counters], choices) or counter
        if time and time is not counter and time.kind == "number" and not is_time_label(time.label or ""):
            notes.append(
                f'Took {time.key} as time, since it moves in even steps; if it is not, give time="none".'
            )
    if not states:
        _check_nothing_hides(table, free, time)
        reasons = {column: _why_no_state(column, counters, time) for column in free if column is not time}
        states = [column for column, reason in reasons.items() if not reason]
        for reason in dict.fromkeys(filter(None, reasons.values())):
            notes.append(f"Set aside {listed(c.key for c in reasons if reasons[c] == reason)}: {reason}.")
    if not states:
        raise InputError(" ".join(["No column of changing numbers is left to be a state.", *notes]))
    for column in filter(None, (time, *states, *inputs)):
        if column.problem:
            raise InputError(f"Cannot use {column.key}: {column.problem}")
        if np.isnan(column.values).all():
            raise InputError(f"{column.key} holds no numbers. Choose another column.")
    counts = time is not None and time is counter and choices.time is None
    return Roles(time, counts, run, tuple(states), tuple(inputs), tuple(notes))


def _words(label: str) -> str:
    """`ElapsedTime_s (s)` gives `elapsed time s`."""
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_unit(label)[0])
    return " ".join(re.findall(r"[^\W_]+", title.lower()))


def _steps(column: Column) -> Floats:
    return np.diff(column.values[np.isfinite(column.values)])


def _is_whole(column: Column) -> bool:
    return np.array_equal(column.values, column.values.round(), equal_nan=True)


def _one_way(column: Column, share: float = MOSTLY) -> bool:
    steps = _steps(column)
    moves = np.count_nonzero(steps)
    return bool(moves and max(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) >= share * moves)


def _is_even(column: Column) -> bool:
    """Whether it moves as a clock does, and not as a state that rises steadily for a while."""
    steps = _steps(column)
    usual = float(np.median(steps)) if len(steps) else 0.0
    if not usual or np.mean(steps == 0) > RARELY:
        return False
    wobble = steps / usual - 1
    if np.mean(np.abs(wobble) < EXACT) >= 1 - RARELY:
        return True
    wobble = wobble[np.abs(wobble) <= JITTER]
    if len(wobble) < MOSTLY * len(steps):
        return False
    # Jitter cancels over a stretch and changes sign from step to step, while a state's slope drifts.
    drift = np.ptp([part.mean() for part in np.array_split(wobble, min(3, len(wobble)))])
    steady = drift <= EXACT + 10 * wobble.std() / len(wobble)
    return bool(steady and (np.ptp(wobble) < EXACT or wobble[1:] @ wobble[:-1] < 0.5 * (wobble @ wobble)))


def _names_runs(column: Column) -> bool:
    if not (column.named and is_run_label(column.key)):
        return False
    distinct = len(column.cells.unique()) if column.kind == "text" else len(np.unique(column.values))
    whole = column.kind == "text" or _is_whole(column)
    return whole and 1 < distinct <= len(column.values) / FEWEST_ROWS_A_RUN


def _counts_rows(column: Column, *, first: bool) -> bool:
    called = _COUNTER.fullmatch(_words(column.key)) if column.named else first
    if not called or column.kind != "number" or not _is_whole(column) or not len(steps := _steps(column)):
        return False
    if re.fullmatch(r"|Unnamed: \d+", str(column.label)):  # pandas' index, perhaps filtered or shuffled
        return bool(steps.all())
    return bool(np.mean(np.abs(steps) == 1) >= MOSTLY) and _one_way(column)


def _called_time(column: Column) -> bool:
    title, unit = split_unit(column.key)
    if column.kind == "timestamp":
        return True
    if re.fullmatch("T ?[0-9]?", title):  # as often a temperature
        return bool(_TIME_UNIT.fullmatch(unit)) and (_is_even(column) or (bool(unit) and _one_way(column)))
    plainly = _words(column.key) in ("t", *_TIME_WORDS.split("|"))
    return (
        column.named
        and column.kind == "number"
        and is_time_label(column.key)
        and (plainly or _one_way(column))
    )


def _find_time(table: Table, free: list[Column], choices: Choices) -> Column | None:
    if called := [column for column in free if _called_time(column)]:
        # The finest clock, and of equals one in the user's own unit.
        return max(
            called, key=lambda c: (round(np.count_nonzero(_steps(c)) / len(c.values), 1), c.kind == "number")
        )
    worded = [c for c in free if c.kind == "text" and _words(c.key) in ("t", "time", "timestamp", "date")]
    if worded and choices.step is None:
        raise InputError(
            f"{worded[0].key} holds text that is neither a number nor a date, such as {_example(worded[0])}. "
            'Name another column with time="NAME", or give the time between rows with step=NUMBER.'
        )
    numeric = [column for column in free if column.kind == "number" and np.isfinite(column.values).any()]
    if len(numeric) + len(choices.states) < 2:
        return None
    if even := next(filter(_is_even, numeric if choices.step is None else numeric[:1]), None):
        return even
    first = numeric[0] if numeric else None
    if first and not first.named and choices.step is None and table.step is None and _one_way(first, 0.99):
        raise InputError(
            f"{first.key} only rises or only falls, in uneven steps, so it may be time or a state. "
            f'Give time="{first.key}" or time="none".'
        )
    return None


def _check_nothing_hides(table: Table, free: list[Column], time: Column | None) -> None:
    """Refuse to set aside, unasked, a column that would change what the others mean."""
    for column in free:
        top = set(column.cells[:TOP_CELLS].to_pylist()) if column.kind == "text" and column.cells else set()
        if sum(bool(_WRAPPED_NUMBER.fullmatch(cell)) for cell in top) > min(TOP_CELLS, len(table.rows)) / 2:
            raise InputError(
                f"{column.key} holds numbers among other marks, such as {_example(column)}. "
                "Remove the marks, or name the columns to use with states=NAMES."
            )
    clocks = [c for c in table.columns if c is time or (c in free and _called_time(c) and _one_way(c))]
    places = [table.columns.index(clock) for clock in clocks] + [len(table.columns)]
    paired = len(clocks) > 1 and min(np.diff(places)) > 1 and len(set(np.diff(places))) == 1
    if paired and not all(np.array_equal(c.values, clocks[0].values, equal_nan=True) for c in clocks):
        raise InputError(
            f"{listed(c.key for c in clocks)} are different clocks, each before columns of its own. "
            'Pick one with time="NAME", and its columns with states=NAMES.'
        )


def _example(column: Column) -> str:
    return quoted(next(filter(None, column.cells[:TOP_CELLS].to_pylist()), ""))


def _why_no_state(column: Column, counters: list[Column], time: Column | None) -> str:
    known = column.values[np.isfinite(column.values)]
    if column in counters:
        return "row numbers"
    if column.kind == "text":
        return "text"
    if not len(known):
        return "empty"
    if known.min() == known.max():
        return "constant"
    if len(known) < SPARSE * len(column.values):
        return "almost empty"
    calendar = time is not None and column.named and re.fullmatch(_SPANS, _words(column.key))
    if column.kind == "timestamp" or calendar or (_called_time(column) and _one_way(column)):
        return "another clock" if time else "a clock"
    return ""
