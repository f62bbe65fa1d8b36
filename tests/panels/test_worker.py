import threading

import numba
import pytest

from workbench.compiling import COMPILING
from workbench.errors import InputError
from workbench.panels import worker as module
from workbench.panels.worker import Worker
from workbench.progress import Update

PATIENCE = 30


def gated(result):
    """Work that says when it has begun, and ends when it is let go."""
    begun, release = threading.Event(), threading.Event()

    def work(progress):
        begun.set()
        release.wait(PATIENCE)
        return result

    return work, begun, release


def test_only_the_newest_request_is_answered():
    worker, answers, ran = Worker(), [], []
    first, begun, release = gated("first")
    worker.submit(first, answers.append)
    begun.wait(PATIENCE)
    for name in ("second", "third"):
        worker.submit(lambda _, name=name: ran.append(name) or name, answers.append)
    release.set()
    worker.wait(PATIENCE)
    assert (answers, ran, worker.state) == (["third"], ["third"], "idle")


def test_an_overtaken_result_is_shown_only_while_the_worker_is_busy():
    worker, seen = Worker(), []
    first, begun, release = gated("old")
    worker.submit(first, seen.append, overtaken=lambda result: seen.append((result, worker.state)))
    begun.wait(PATIENCE)
    worker.submit(lambda _: "new", seen.append)
    release.set()
    worker.wait(PATIENCE)
    assert seen == [("old", "busy"), "new"]


def test_stop_ends_the_work_at_its_next_report():
    worker, begun, ended = Worker(), threading.Event(), threading.Event()

    def endless(progress):
        begun.set()
        try:
            while True:
                progress(Update("Looping", 0.5))
        finally:
            ended.set()

    worker.submit(endless, pytest.fail)
    begun.wait(PATIENCE)
    worker.cancel()
    assert ended.wait(PATIENCE)
    assert worker.state == "stopped"


@pytest.mark.parametrize(
    ("error", "sentence"),
    [(InputError("Give a step."), "Give a step."), (KeyError("k"), "Something went wrong (KeyError: 'k').")],
)
def test_an_error_becomes_a_sentence_and_the_worker_goes_on(error, sentence):
    def fail(_):
        raise error

    worker, answers = Worker(), []
    for work, done in ((fail, answers.append), (lambda _: 0, fail)):
        worker.submit(work, done)
        worker.wait(PATIENCE)
        assert worker.state == "failed" and worker.message.startswith(sentence)
    worker.submit(lambda _: 1, answers.append)
    worker.wait(PATIENCE)
    assert (answers, worker.error) == ([1], None)


def test_previews_are_throttled_and_the_latest_is_kept(monkeypatch):
    worker, previews = Worker(), []
    monkeypatch.setattr(module, "REPORT_EVERY", 1e9)

    def work(progress):
        for count in range(100):
            progress(Update("Counting", 0.5, count))
        monkeypatch.setattr(module, "REPORT_EVERY", 0.0)
        progress(Update("Counting", 1.0))

    worker.submit(work, lambda _: None, preview=previews.append)
    worker.wait(PATIENCE)
    assert previews == [99]


def test_a_first_run_says_that_it_is_compiling():
    worker, messages = Worker(), []
    worker.listeners.append(lambda w: messages.append(w.message))
    kernel = numba.njit(lambda x: x + 1)
    for expected in (True, False):
        messages.clear()
        worker.submit(lambda _: kernel(1), lambda _: None)
        worker.wait(10 * PATIENCE)
        assert (COMPILING in messages) is expected


def test_waiting_can_time_out():
    worker = Worker()
    work, _, release = gated(None)
    worker.submit(work, lambda _: None)
    with pytest.raises(TimeoutError):
        worker.wait(0.01)
    release.set()
