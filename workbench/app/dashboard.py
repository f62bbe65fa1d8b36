"""What the dashboard's notebook shows to each visitor."""

import json
import os
from contextlib import suppress

from workbench.app.server import OPENING_FILE
from workbench.panels.workbench import Workbench

FIRST_PAINT = 2.0  # seconds to wait for a finished example; slower work shows its progress on the page


def dashboard() -> Workbench:
    """The workbench, on the file that the command was given if there was one."""
    opening = json.loads(os.environ.get(OPENING_FILE, "null"))
    bench = Workbench(opening["path"], **opening["options"]) if opening else Workbench()
    with suppress(TimeoutError):
        bench.wait(FIRST_PAINT)
    return bench
