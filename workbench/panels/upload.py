"""Files from the browser, in pieces small enough for any Jupyter server's websocket."""

from collections.abc import Callable
from typing import Any

import traitlets

from workbench.errors import InputError
from workbench.panels.gadget import Gadget, script
from workbench.panels.worker import SCREEN

MAX_UPLOAD_BYTES = 250_000_000


class Upload(Gadget):
    """A place to drop or choose a file. It calls `receive(name, content)`, or `fail(error)`.

    With `anywhere`, it shows nothing and takes a file dropped on any part of the panel around it.
    """

    _esm = script("upload.js")
    anywhere = traitlets.Bool(False).tag(sync=True)
    caption = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        receive: Callable[[str, bytes], object],
        fail: Callable[[Exception], object],
        *,
        anywhere: bool = False,
    ) -> None:
        super().__init__(anywhere=anywhere)
        self.limit = MAX_UPLOAD_BYTES
        self._receive, self._fail = receive, fail
        self._transfer: object = None
        self._content = bytearray()
        self.on_msg(self._take)

    def _take(self, _widget: object, message: dict[str, Any], buffers: list[memoryview]) -> None:
        """The browser announces a file, then sends a piece for each answer: a refused one never travels."""
        if "transfer" not in message:
            return
        name, size = str(message["name"]), int(message["size"])
        if not buffers:
            self._transfer, self._content = message["transfer"], bytearray()
        elif message["transfer"] == self._transfer:
            self._content += buffers[0]
        else:
            return
        with SCREEN:
            if max(size, len(self._content)) > self.limit:
                self._finish()
                self._fail(
                    InputError(
                        f"{name} holds {size / 1e6:,.0f} MB, and the limit for an upload is "
                        f"{self.limit / 1e6:,.0f} MB. "
                        "Crop it, or open it with the command: workbench FILE"
                    )
                )
            elif len(self._content) < size:
                self.send({"transfer": self._transfer, "from": len(self._content)})
            else:
                self._receive(name, self._finish())

    def _finish(self) -> bytes:
        content = bytes(self._content)
        self.send({"transfer": self._transfer, "finished": True})
        self._transfer, self._content = None, bytearray()
        return content
