"""What stands between real users and their clusters: proxies, a path prefix, another TLS front.

Each listens on loopback and, whatever it is asked for, connects only to the test's own apiserver.
"""

import asyncio
import base64
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from harness.cluster import Cluster
from harness.pki import Pair

Reader = asyncio.StreamReader
Writer = asyncio.StreamWriter
Handler = Callable[[Reader, Writer], Awaitable[None]]
USER, PASSWORD = b"proxy-user", b"p@ss"
CREDENTIALS = "proxy-user:p%40ss"


@contextmanager
def listening(handler: Handler, pair: Pair | None = None) -> Iterator[int]:
    async def handle(reader: Reader, writer: Writer) -> None:
        with suppress(OSError, EOFError, asyncio.CancelledError):
            await handler(reader, writer)
        writer.close()

    async def stop() -> None:
        server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if pair else None
    if tls and pair:
        tls.load_cert_chain(pair.cert, pair.key)
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield server.sockets[0].getsockname()[1]
    asyncio.run_coroutine_threadsafe(stop(), loop).result()
    loop.call_soon_threadsafe(loop.stop)


async def join(client: tuple[Reader, Writer], server: tuple[Reader, Writer], strip: bytes = b"") -> None:
    async def copy(reader: Reader, writer: Writer, strip: bytes) -> None:
        with suppress(OSError):
            while data := await reader.read(65536):
                if strip and b" HTTP/1.1\r\n" in data:
                    assert b" " + strip + b"/" in data, "a request came without the prefix"
                    data = data.replace(strip, b"", 1)
                writer.write(data)
                await writer.drain()
        writer.close()

    await asyncio.gather(copy(client[0], server[1], strip), copy(server[0], client[1], b""))


def connect_proxy(cluster: Cluster) -> Handler:
    async def handle(reader: Reader, writer: Writer) -> None:
        if base64.b64encode(USER + b":" + PASSWORD) not in await reader.readuntil(b"\r\n\r\n"):
            return writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await join((reader, writer), await asyncio.open_connection("127.0.0.1", cluster.port))

    return handle


def socks_proxy(cluster: Cluster) -> Handler:
    async def handle(reader: Reader, writer: Writer) -> None:
        async def field(skip: int) -> bytes:
            return await reader.readexactly((await reader.readexactly(skip + 1))[-1])

        await field(1)
        writer.write(b"\x05\x02")
        assert (await field(1), await field(0)) == (USER, PASSWORD)
        writer.write(b"\x01\x00")
        assert await field(4) == b"cluster.invalid"
        await reader.readexactly(2)
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        await join((reader, writer), await asyncio.open_connection("127.0.0.1", cluster.port))

    return handle


def gateway(cluster: Cluster, prefix: str = "") -> Handler:
    """Speaks HTTP/1.1 and passes tokens on, as Rancher does."""

    async def handle(reader: Reader, writer: Writer) -> None:
        tls = ssl.create_default_context(cafile=cluster.ca.cert)
        await join((reader, writer), await asyncio.open_connection("127.0.0.1", cluster.port, ssl=tls), prefix.encode())

    return handle
