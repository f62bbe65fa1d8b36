"""Memory and response of `workbench serve` on loopback: python benchmarks/classroom.py [VISITORS]

Each visitor loads the page, opens its websocket as a browser would, and moves the threshold at random
moments. A response is the time until the new attractors arrive. No browser draws them.
"""

import asyncio
import json
import os
import random
import re
import secrets
import socket
import statistics
import subprocess
import sys
import time
from typing import Any

import psutil
from jupyter_server.services.kernels.connection.base import deserialize_binary_message
from timing import duration
from tornado.httpclient import AsyncHTTPClient
from tornado.websocket import websocket_connect

VISITORS, MOVES = 30, 10
THINKING = 3.0  # mean seconds between one visitor's moves
ARRIVAL = 2.0  # seconds between one visitor opening the page and the next
PATIENCE = 180


class Visitor:
    async def arrive(self, address: str, token: str, delay: float) -> float:
        """Open the page and find its widgets. Returns how long that took."""
        await asyncio.sleep(delay)
        began, self.session = time.perf_counter(), secrets.token_hex()
        page = await AsyncHTTPClient().fetch(f"http://{address}/?token={token}", request_timeout=PATIENCE)
        kernel = re.findall(r'"kernelId": "(.+?)"', page.body.decode())[0]
        channels = f"ws://{address}/api/kernels/{kernel}/channels?token={token}&session_id={self.session}"
        self.socket = await websocket_connect(channels, connect_timeout=PATIENCE)
        self.send("comm_open", comm_id="control", target_name="jupyter.widget.control", data={})
        self.send("comm_msg", comm_id="control", data={"method": "request_states"})
        states = {key: widget["state"] for key, widget in (await self.receive("control"))["states"].items()}
        self.slider = next(
            k for k, s in states.items() if s.get("log") and "<b>Threshold<" in s["description"]
        )
        self.plot = next(k for k, s in states.items() if s.get("name") == "attractors")
        if not states[self.plot]["_spec"]:
            await self.receive(self.plot)
        return time.perf_counter() - began

    async def move(self, threshold: float) -> float:
        began = time.perf_counter()
        self.send("comm_msg", comm_id=self.slider, data={"method": "update", "state": {"value": threshold}})
        await self.receive(self.plot)
        return time.perf_counter() - began

    async def work(self, rng: random.Random, thinking: float) -> list[float]:
        responses = []
        for turn in range(MOVES):
            await asyncio.sleep(rng.uniform(0, 2 * thinking))
            responses.append(await self.move(0.1 if turn % 2 else 0.5))  # each gives another model
        return responses

    def send(self, kind: str, **content: Any) -> None:
        header = {"msg_id": secrets.token_hex(), "msg_type": kind, "session": self.session, "version": "5.3"}
        message = {"channel": "shell", "header": header, "parent_header": {}, "content": content}
        self.socket.write_message(json.dumps(message | {"metadata": {"version": "1.0.0"}}))

    async def receive(self, widget: str) -> Any:
        while (raw := await asyncio.wait_for(self.socket.read_message(), PATIENCE)) is not None:
            content = (deserialize_binary_message(raw) if isinstance(raw, bytes) else json.loads(raw))[
                "content"
            ]
            if content.get("comm_id") == widget:
                return content["data"]
        raise ConnectionError("The server closed the websocket.")


def report(name: str, times: list[float]) -> None:
    slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(f"{name}: median {duration(statistics.median(times))}, 95% within {duration(slow)}", flush=True)


def report_memory(name: str, server: psutil.Process) -> None:
    kernels = [child.memory_full_info() for child in server.children(recursive=True)]
    total = server.memory_info().rss + kernels[0].rss + sum(kernel.uss for kernel in kernels[1:])
    own, resident = (statistics.median(getattr(k, size) for k in kernels) / 1e6 for size in ("uss", "rss"))
    print(f"{name}: {total / 1e9:.2f} GB in all; each has {resident:.0f} MB resident, {own:.0f} MB its own")


async def teach(count: int, address: str, token: str, server: psutil.Process) -> None:
    AsyncHTTPClient.configure(None, max_clients=count)
    visitors, rng = [Visitor() for _ in range(count)], random.Random(0)
    arrivals = (visitor.arrive(address, token, ARRIVAL * k) for k, visitor in enumerate(visitors))
    report(f"Opening, one visitor every {ARRIVAL:g} s", await asyncio.gather(*arrivals))
    await asyncio.sleep(THINKING)
    report_memory("Memory on arrival", server)
    for name, thinking in (
        (f"A move every {THINKING:g} s from each", THINKING),
        ("All moving without a pause", 0),
    ):
        responses = await asyncio.gather(*(visitor.work(rng, thinking) for visitor in visitors))
        report(name, [taken for each in responses for taken in each])
    report_memory("Memory afterwards", server)


def main(count: int) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "workbench",
        "serve",
        f"--port={port}",
        f"--visitors={count}",
        "--no-browser",
    ]
    token = secrets.token_hex()
    server = psutil.Popen(command, env=os.environ | {"WORKBENCH_TOKEN": token}, stdout=subprocess.PIPE)
    try:
        server.stdout.readline()  # it prints its address once it listens
        print(f"{count} visitors, {psutil.cpu_count()} cores")
        asyncio.run(teach(count, f"127.0.0.1:{port}", token, server))
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    main(max(2, int(sys.argv[1])) if len(sys.argv) > 1 else VISITORS)
