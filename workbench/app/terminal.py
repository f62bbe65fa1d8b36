"""Progress in a terminal. All of it goes to standard error, so that results can be piped."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from tqdm import tqdm

from workbench.compiling import COMPILING, when_compiling
from workbench.progress import Progress, Update

DELAY = 0.7  # seconds: quicker work needs no bar
LINE_INTERVAL = 10.0  # seconds between lines in a log: enough to show life, and a usual fit writes none


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """A bar that vanishes when the work ends, or in a log a line now and then; and one if it must compile."""
    layout = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}"
    with tqdm(
        total=1.0, bar_format=layout, file=sys.stderr, disable=None, leave=False, delay=DELAY, miniters=0
    ) as bar:
        last_line = time.monotonic()

        def show(update: Update) -> None:
            nonlocal last_line
            share = min(max(update.fraction, 0.0), 0.99)
            if not bar.disable:
                bar.set_description_str(update.stage, refresh=False)
                bar.update(share - bar.n)
            elif time.monotonic() - last_line >= LINE_INTERVAL:
                last_line = time.monotonic()
                print(f"{update.stage}: {share:.0%}", file=sys.stderr, flush=True)

        @cache
        def announce() -> None:
            bar.write(f"{COMPILING}.", file=sys.stderr)

        with when_compiling(announce):
            yield show
