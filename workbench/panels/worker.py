"""Work off the interface thread, where the newest request wins."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from workbench.compiling import COMPILING, when_compiling
from workbench.errors import InputError
from workbench.progress import Cancelled, Progress, Update

REPORT_EVERY = 0.2  # seconds: a browser falls behind on more than five updates a second
GRACE = 0.15  # seconds for which overtaken work may go on, so that a dragged slider still shows results

State = Literal["idle", "busy", "failed", "stopped"]

# Held by whoever changes widgets: every callback of a worker, and every handler of a control.
SCREEN = threading.Condition(threading.RLock())


@dataclass(eq=False)
class _Job:
    work: Callable[[Progress], Any]
    done: Callable[[Any], None]
    preview: Callable[[Any], None] | None
    overtaken: Callable[[Any], None] | None
    started: float = 0.0
    reported: float = 0.0
    unseen: Any = None  # the latest preview that came too soon to be shown


class _Thread(threading.Thread):
    """A worker's thread, which must never wait for a worker."""


class Worker:
    """Runs one job at a time on a thread, and drops or cancels every job but the newest.

    Attributes
    ----------
    state
        "busy", or how the newest job ended: "idle" with a result, "failed" or "stopped".
    message, fraction
        The stage of the work and its share done, or the error as a sentence.
    error
        The exception behind a failure.
    listeners
        Called with the worker whenever these change.
    """

    def __init__(self) -> None:
        self.state: State = "idle"
        self.message, self.fraction = "", 0.0
        self.error: Exception | None = None
        self.listeners: list[Callable[[Worker], None]] = []
        self._newest: _Job | None = None
        self._waiting: _Job | None = None
        self._running = False

    @property
    def busy(self) -> bool:
        return self.state == "busy"

    def submit(
        self,
        work: Callable[[Progress], Any],
        done: Callable[[Any], None],
        *,
        preview: Callable[[Any], None] | None = None,
        overtaken: Callable[[Any], None] | None = None,
        stage: str = "Working",
    ) -> None:
        """Run `work(progress)`, then `done(result)` unless a newer request has come.

        `work` must not touch widgets: read the controls first. The callbacks may. `preview` gets each
        `Update.preview`, at most five times a second. `overtaken` gets a result that was finished after a
        newer request came, to be shown while the worker is still busy.
        """
        with SCREEN:
            self._newest = self._waiting = _Job(work, done, preview, overtaken)
            self._report("busy", stage)
            if not self._running:
                self._running = True
                _Thread(target=self._serve, daemon=True).start()

    def cancel(self, message: str = "Stopped.") -> None:
        """Drop the work in hand. What is on the screen no longer counts as current."""
        with SCREEN:
            self._newest = self._waiting = None
            self._report("stopped", message)

    def clear(self) -> None:
        """Drop the work in hand, because its result has come from elsewhere."""
        with SCREEN:
            self._newest = self._waiting = None
            self._report("idle", "")

    def fail(self, error: Exception) -> None:
        """Drop the work in hand, and show an error as a sentence."""
        with SCREEN:
            self._newest = self._waiting = None
            sentence = str(error)
            if not isinstance(error, InputError):
                logging.getLogger("workbench").debug("A panel's work failed", exc_info=error)
                sentence = f"Something went wrong ({type(error).__name__}: {error}). Try other settings."
            self._report("failed", sentence, error=error)

    def wait(self, timeout: float | None = None) -> None:
        """Return when the newest request has been answered."""
        wait_for(lambda: [self], timeout)

    def _report(
        self, state: State, message: str, fraction: float = 0.0, error: Exception | None = None
    ) -> None:
        self.state, self.message, self.fraction, self.error = state, message, fraction, error
        for listener in self.listeners:
            listener(self)
        SCREEN.notify_all()

    def _serve(self) -> None:
        while True:
            with SCREEN:
                job, self._waiting = self._waiting, None
                if job is None:
                    self._running = False
                    return
            try:
                self._run(job)
            except Cancelled:
                with SCREEN:
                    if job is self._newest:
                        self.cancel()
            except Exception as error:
                with SCREEN:
                    if job is self._newest:
                        self.fail(error)

    def _run(self, job: _Job) -> None:
        job.started = job.reported = time.monotonic()
        with when_compiling(self._announce_compiling):
            result = job.work(lambda update: self._progress(job, update))
        with SCREEN:
            if job is self._newest:
                job.done(result)
                if job is self._newest:
                    self.clear()
            elif self.busy and job.overtaken:
                job.overtaken(result)

    def _announce_compiling(self) -> None:
        with SCREEN:
            if self.busy:
                self._report("busy", COMPILING, self.fraction)

    def _progress(self, job: _Job, update: Update) -> None:
        now = time.monotonic()
        if job is not self._newest:
            if not (self.busy and job.overtaken and now - job.started < GRACE):
                raise Cancelled
            return
        if update.preview is not None:
            job.unseen = update.preview
        with SCREEN:
            if job is self._newest and now - job.reported >= REPORT_EVERY:
                self._report("busy", update.stage, update.fraction)
                if job.preview and job.unseen is not None:
                    job.preview(job.unseen)
                job.unseen, job.reported = None, time.monotonic()


def wait_for(workers: Callable[[], Iterable[Worker]], timeout: float | None = None) -> None:
    """Return when all these workers are at rest at once, or at once inside a worker's own callback."""
    if isinstance(threading.current_thread(), _Thread):
        return
    with SCREEN:
        if not SCREEN.wait_for(lambda: not any(worker.busy for worker in workers()), timeout):
            raise TimeoutError(f"The work was not finished after {timeout:g} seconds.")
