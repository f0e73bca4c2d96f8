"""Keeps other sites' pages away from the app: recordings can hold people's voices."""

from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from starlette.datastructures import Headers

_OWN_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; media-src blob:; "
        "frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_own(headers: Headers) -> bool:
    """Whether a request names this machine and comes from the app's own page, or from no page at all.

    Another host name means that some site has pointed its own name at this machine (DNS rebinding).
    """
    host = headers.get("host", "").lower()
    name, _, port = host.partition(":")
    if name not in _OWN_NAMES or (port and not port.isdigit()):
        return False
    own = f"http://{host}"
    return (
        headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        and headers.get("origin", own) == own
        and f"{headers.get('referer', own)}/".startswith(f"{own}/")
    )


async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    if is_own(request.headers):
        response = await call_next(request)
    else:
        message = "Woodnote answers only its own page. Paste the address that `woodnote review` printed."
        response = PlainTextResponse(message, status_code=403)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
