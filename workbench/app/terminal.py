"""Progress in a terminal. All of it goes to standard error, so that results can be piped."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from tqdm import tqdm

from workbench.compiling import COMPILING, when_compiling
from workbench.progress import Progress, Update

DELAY = 0.7  # seconds: quicker work needs no bar


@contextmanager
def terminal_progress() -> Iterator[Progress]:
    """A bar that vanishes when the work ends, and one line if a first run has to compile."""
    layout = "{desc} {percentage:3.0f}%|{bar:30}| {elapsed}"
    with tqdm(
        total=1.0, bar_format=layout, file=sys.stderr, disable=None, leave=False, delay=DELAY, miniters=0
    ) as bar:

        def show(update: Update) -> None:
            if not bar.disable:
                bar.set_description_str(update.stage, refresh=False)
                bar.update(min(max(update.fraction, 0.0), 0.9999) - bar.n)

        @cache
        def announce() -> None:
            bar.write(f"{COMPILING}.", file=sys.stderr)

        with when_compiling(announce):
            yield show
