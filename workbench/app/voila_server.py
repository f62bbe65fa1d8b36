"""Voila, with its own greeting and one fault mended."""

import ipaddress
import socket
import webbrowser
from typing import Any

from jupyter_server.services.kernels.websocket import KernelWebsocketHandler
from voila.app import Voila
from voila.tornado.kernel_websocket_handler import VoilaKernelWebsocketHandler


class KernelSocket(VoilaKernelWebsocketHandler):
    """Voila reads every binary message as the newer protocol. A client on the older one, which a browser
    falls back to after a failed connection, would send it into a loop that fills the memory."""

    def write_message(self, message: Any, binary: bool = False) -> Any:
        handler = VoilaKernelWebsocketHandler if self.selected_subprotocol else KernelWebsocketHandler
        return handler.write_message(self, message, binary)


class DashboardServer(Voila):
    show_page = True

    def init_handlers(self) -> list[Any]:
        mended = {VoilaKernelWebsocketHandler: KernelSocket}
        return [(url, mended.get(handler, handler), *rest) for url, handler, *rest in super().init_handlers()]

    def launch_browser(self) -> None:
        """Voila calls this once it listens."""
        address = ipaddress.ip_address(self.ip)
        host = f"[{address}]" if address.version == 6 else str(address)
        query = f"?token={self.token}" if self.token else ""
        url = f"http://{socket.gethostname() if address.is_unspecified else host}:{self.port}/{query}"
        print(f"Attractor Workbench is at {url}\nPress Ctrl+C to stop it.", flush=True)
        if self.show_page:
            webbrowser.open(url)
