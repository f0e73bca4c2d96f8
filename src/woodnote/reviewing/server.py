"""Serving the app on this machine's loopback address only."""

import gc
import socket
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from woodnote.errors import WoodnoteError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8765


def listen(port: int | None) -> socket.socket:
    """Take `port`. Without one, take the usual port, or any free one if another app has that."""
    if port is None:
        with suppress(WoodnoteError):
            return listen(USUAL_PORT)
    try:
        listener = socket.create_server((LOOPBACK, port or 0))
    except (OSError, OverflowError) as error:
        raise WoodnoteError(
            f"Cannot listen on port {port}: {error}. Give another with `port=`, or leave `port=` out."
        ) from error
    # Accepted connections inherit this. Without it, small answers wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}/"


def make_server(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2))


def run(server: uvicorn.Server, listener: socket.socket) -> None:
    # Otherwise every few requests wait 90 ms while the collector walks all the imported modules.
    gc.freeze()
    try:
        server.run([listener])
    finally:
        gc.unfreeze()
