"""Answers the streaming calls that a real kube-apiserver makes to a kubelet.

usage: kubelet.py PORT CERT KEY CLIENT_CA

exec runs the command on this host, attach is `cat`, every forwarded port is an echo server, and the
log is five lines (followed: one more every 100 ms). Only holders of a CLIENT_CA certificate get in.
"""

import asyncio
import itertools
import json
import ssl
import struct
import sys
import zlib
from asyncio.subprocess import PIPE
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

SYN_STREAM, SYN_REPLY, PING, FIN = 1, 2, 6, 1


class Spdy:
    """SPDY/3.1 framing. Header blocks go unread: clients open their streams in a fixed order."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer, self.deflate = reader, writer, zlib.compressobj()

    async def send(self, word: int, payload: bytes = b"", flags: int = 0) -> None:
        self.writer.write(struct.pack(">II", word, flags << 24 | len(payload)) + payload)
        await self.writer.drain()

    async def receive(self) -> tuple[int, bytes | None, bool]:
        """The next (stream, data, finished); data is None for a stream just opened."""
        while True:
            word, size = struct.unpack(">II", await self.reader.readexactly(8))
            payload = await self.reader.readexactly(size & 0xFFFFFF)
            if not word >> 31:
                return word, payload, bool(size >> 24 & FIN)
            if word & 0xFFFF == PING:
                await self.send(word, payload)
            if word & 0xFFFF == SYN_STREAM:
                no_headers = self.deflate.compress(bytes(4)) + self.deflate.flush(zlib.Z_SYNC_FLUSH)
                await self.send(0x8003_0000 | SYN_REPLY, payload[:4] + no_headers)
                return int.from_bytes(payload[:4], "big"), None, False


def exit_status(code: int) -> bytes:
    if code == 0:
        return b'{"metadata":{},"status":"Success"}'
    return json.dumps(
        {
            "metadata": {},
            "status": "Failure",
            "reason": "NonZeroExitCode",
            "message": f"command terminated with non-zero exit code: {code}",
            "details": {"causes": [{"reason": "ExitCode", "message": str(code)}]},
        }
    ).encode()


async def execute(spdy: Spdy, query: dict[str, list[str]]) -> None:
    wanted = [name for name in ("input", "output", "error", "tty") if query.get(name) == ["1"]]
    streams = {name: (await spdy.receive())[0] for name in ["status", *wanted]}
    child = await asyncio.create_subprocess_exec(*query.get("command", ["cat"]), stdin=PIPE, stdout=PIPE, stderr=PIPE)
    assert child.stdin and child.stdout and child.stderr
    stdin = child.stdin

    async def feed() -> None:
        if "input" not in streams:
            stdin.close()
        with suppress(OSError, EOFError):
            while True:
                stream, data, finished = await spdy.receive()
                if stream == streams.get("input"):
                    stdin.write(data or b"")
                    await stdin.drain()
                    if finished:
                        stdin.close()
        with suppress(ProcessLookupError):
            child.kill()

    async def forward(pipe: asyncio.StreamReader, name: str) -> None:
        while data := await pipe.read(32768):
            if name in streams:
                await spdy.send(streams[name], data)

    feeding = asyncio.create_task(feed())
    await asyncio.gather(forward(child.stdout, "output"), forward(child.stderr, "error"))
    await spdy.send(streams["status"], exit_status(await child.wait()))
    for stream in streams.values():
        await spdy.send(stream, flags=FIN)
    await asyncio.wait([feeding], timeout=1)


async def echo_ports(spdy: Spdy) -> None:
    while True:
        stream, data, finished = await spdy.receive()
        if data is not None:
            await spdy.send(stream, data, FIN if finished else 0)


async def log(writer: asyncio.StreamWriter, follow: bool) -> None:
    writer.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
    for line in itertools.count(1) if follow else range(1, 6):
        writer.write(b"line %d\n" % line)
        await writer.drain()
        await asyncio.sleep(0.1 if line > 5 else 0)


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, EOFError):
        url = urlsplit((await reader.readuntil(b"\r\n\r\n")).split()[1].decode())
        call, query = url.path.split("/")[1], parse_qs(url.query)
        protocol = {"exec": b"v4.channel", "attach": b"v4.channel", "portForward": b"portforward"}.get(call)
        if protocol:
            writer.write(
                b"HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n"
                b"X-Stream-Protocol-Version: " + protocol + b".k8s.io\r\n\r\n"
            )
            spdy = Spdy(reader, writer)
            await (echo_ports(spdy) if call == "portForward" else execute(spdy, query))
        elif call == "containerLogs":
            await log(writer, query.get("follow") == ["true"])
        else:
            writer.write(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
    writer.close()


async def main(port: str, cert: str, key: str, client_ca: str) -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client_ca)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(cert, key)
    await (await asyncio.start_server(serve, "127.0.0.1", int(port), ssl=tls)).serve_forever()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
