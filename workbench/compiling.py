"""A notice that numba is compiling, which happens once after an install and takes a while."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event

COMPILING = "First run: compiling the solvers. This happens once"


class _Listener(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self._announce, self._thread = announce, threading.current_thread()

    def on_start(self, event: object) -> None:
        if threading.current_thread() is self._thread:
            self._announce()

    def on_end(self, event: object) -> None:
        pass


@contextmanager
def when_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` each time this thread starts to compile a kernel that is not cached on disk."""
    with event.install_listener("numba:compile", _Listener(announce)):
        yield
