"""The viewer's server: who may ask, and what each address gives."""

import asyncio
import json
import secrets
import socket
import threading
import webbrowser
from collections.abc import Callable

from aiohttp import web
from aiohttp.typedefs import Handler

from digline.core import InputError
from digline.core.values import Label
from digline.report.render.html.served import Address, language, message_page, tr_stored
from digline.store import validated
from digline.view._pages import Pages
from digline.workspace import Workspace

_USUAL_PORT = 7342
"""A browser keeps unsaved labels and the reviewer's name by port, so the same one is used whenever it is free."""
_HEADERS = {
    # Each page states the rest of its policy itself, as the report's file does.
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def serve(workspace: Workspace, port: int | None = None, *, open_browser: bool = True, locale: str = "en") -> None:
    """Serve a workspace on loopback until it is interrupted. It first prints its address, which holds a token.

    Args:
        workspace: Whose runs to show, and where to store the labels.
        port: By default 7342, or any free one if that is taken.
        open_browser: Whether to open the address in the user's browser.
        locale: The language of the pages' own words, figures and dates: `en` or `it`.
    """
    with language(locale), _listener(port) as listener:
        viewer = _Viewer(workspace, listener.getsockname()[1])
        print(f"digline is at {viewer.origin}{viewer.address('')}")
        print("Only this machine can open it, and only with that token. Ctrl+C stops it.", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[viewer.launch_address()], daemon=True).start()
        is_main = threading.current_thread() is threading.main_thread()
        web.run_app(
            viewer.app(), sock=listener, print=None, access_log=None, shutdown_timeout=1, handle_signals=is_main
        )


def _listener(port: int | None) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return _listener(0)
        raise InputError(f"Port {port} cannot be used: {error}. Choose another --port, or leave it out.") from None


class _Viewer:
    """The token is in every address, and in no cookie: a browser would send that to every other local port too."""

    def __init__(self, workspace: Workspace, port: int) -> None:
        self.origin = f"http://127.0.0.1:{port}"
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self.address, self._launch_key = Address(secrets.token_urlsafe(24)), ""
        self._pages = Pages(workspace, self.address)

    def launch_address(self) -> str:
        """An address that works once. Other users can read a browser's command line, so the token stays out of it."""
        self._launch_key = secrets.token_urlsafe(24)
        return f"{self.origin}/?launch={self._launch_key}"

    def app(self) -> web.Application:
        app = web.Application(middlewares=[self._guard])
        app.router.add_get("/", _in_a_thread(self._pages.home))
        app.router.add_get("/run", _in_a_thread(self._pages.run))
        app.router.add_get("/cases", _in_a_thread(self._pages.cases))
        app.router.add_get("/review", _in_a_thread(self._pages.review))
        app.router.add_get("/labels", _in_a_thread(self._pages.labels))
        app.router.add_post("/labels", self._add_label)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host")
        response: web.StreamResponse
        if host not in self._hosts or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            response = web.Response(status=403, text="The viewer answers only its own pages, at its own address.")
        elif _is_secret(request.query.get("launch", ""), self._launch_key):
            self._launch_key = ""
            response = web.Response(status=303, headers={"Location": self.address("")})
        elif not _is_secret(request.query.get("token", ""), self.address.token):
            response = web.Response(status=403, text="Open the address that `digline view` printed, with its token.")
        else:
            try:
                response = await handler(request)
            except (InputError, OSError) as error:
                is_page = request.path in ("/", "/run", "/review")
                problems = list(map(tr_stored, error.problems)) if isinstance(error, InputError) else [str(error)]
                text = "\n".join(problems)
                response = _page(message_page(problems, self.address)) if is_page else web.Response(text=text)
                response.set_status(400 if isinstance(error, InputError) else 500)
        response.headers.update(_HEADERS)
        return response

    async def _add_label(self, request: web.Request) -> web.Response:
        try:
            label = validated(Label, json.loads(await request.read()))
        except (ValueError, TypeError, RecursionError):
            raise InputError("That is not a label.") from None
        if not label.reviewer.strip():
            raise InputError("A label needs its reviewer's name.")
        await asyncio.to_thread(self._pages.add_label, request, label)
        return web.json_response({})


def _is_secret(given: str, secret: str) -> bool:
    return bool(secret) and secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _in_a_thread(give: Callable[[web.Request], object]) -> Handler:
    """Answers with what `give` makes of a request: text is a page, and anything else is JSON."""

    async def handle(request: web.Request) -> web.Response:
        found = await asyncio.to_thread(give, request)
        return _page(found) if isinstance(found, str) else web.json_response(found)

    return handle


def _page(html: str) -> web.Response:
    return web.Response(body=html.encode(errors="replace"), content_type="text/html", charset="utf-8")
