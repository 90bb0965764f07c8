"""Both ends of HTTP: a caller of the backend, and a server for Suffice to call."""

import base64
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from suffice.web.app import create_app
from suffice.workspace import Workspace

LOGIN = "suffice", "the tests' password"


def caller(workspace=None):
    """Of a new app in this process. It knows the password."""
    web = create_app(workspace or Workspace()).test_client()
    web.environ_base["HTTP_AUTHORIZATION"] = "Basic " + base64.b64encode(":".join(LOGIN).encode()).decode()
    return web


@contextmanager
def stand_in(answer, tls=None):
    """A loopback server. Yields its address and its requests.

    `answer(path)` gives (status, headers, body), or None to hang up. A header of None is left out.
    """
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def reply(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            seen.append((self.path, self.headers.get("Authorization")))
            if (found := answer(self.path)) is None:
                return
            status, headers, body = found
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_POST = do_PATCH = do_DELETE = do_HEAD = reply

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", seen
        finally:
            server.shutdown()


def wait_until(is_so):
    deadline = time.monotonic() + 400
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.5)
