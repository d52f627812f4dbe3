"""Loopback proxies: one that speaks only plain HTTP/1.1 and answers only in JSON, and one that tunnels."""

import http.client
import json
import select
import socket
import ssl
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from api import Api, ApiError, eventually


@dataclass
class Request:
    method: str
    path: str
    content_type: str
    body: bytes


class LoopbackServer(ThreadingHTTPServer):
    """Serves from a thread of its own until it is closed."""

    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.connections = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class JsonProxy(LoopbackServer):
    """Forwards to `upstream` with its credentials, as `kubectl proxy` does. Subclasses edit what passes."""

    def __init__(self, upstream):
        self.upstream = upstream
        self.requests = []
        self.watches = []
        super().__init__(Handler)
        self.api = Api(self.url)

    def edit_request(self, request):
        """Raises ApiError to answer with it instead of forwarding."""
        return request

    def edit_reply(self, path, obj):
        """Changes a reply, or the object of a watch event, in place."""

    def await_idle(self):
        """Returns once all that a client sent before it died has been forwarded and answered."""
        # Connections are accepted in order, so this one's answer shows that none is left in the backlog.
        with closing(self.api.connect(timeout=60)) as last:
            last.request("GET", "/version")
            last.getresponse().read()

        def check():
            assert not self.connections

        eventually(check, timeout=60)

    def cut_watches(self):
        while self.watches:
            with suppress(OSError):
                self.watches.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        super().close()
        self.cut_watches()


class TunnelProxy(LoopbackServer):
    """Answers every CONNECT with a tunnel to `upstream`. With a `certificate` it is an https proxy."""

    def __init__(self, upstream, certificate=None):
        self.upstream, self.logins, self.tls = urlsplit(upstream), [], None
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificate.file, certificate.key)
        super().__init__(TunnelHandler)

    def get_request(self):
        peer, address = super().get_request()
        return self.tls.wrap_socket(peer, server_side=True) if self.tls else peer, address


class TunnelHandler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.logins.append((self.path, self.headers["Proxy-Authorization"]))
        address = (self.server.upstream.hostname, self.server.upstream.port)
        with suppress(OSError), socket.create_connection(address) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other_end = {self.connection: upstream, upstream: self.connection}
            while data := (ready := select.select(other_end, [], [])[0][0]).recv(65536):
                other_end[ready].sendall(data)


def status_error(code, reason, message):
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure"}
    body = json.dumps({**status, "code": code, "reason": reason, "message": message})
    return ApiError("the proxy", code, body.encode())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def handle(self):
        # Either side may hang up at any time, and then so does the proxy.
        self.server.connections.add(self)
        with suppress(OSError, http.client.HTTPException):
            super().handle()
        self.server.connections.discard(self)

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers.get("Content-Type", ""), body)
        self.server.requests.append(request)
        try:
            request = self.server.edit_request(request)
        except ApiError as error:
            return self.reply(error.code, error.body)

        headers = {"Accept": "application/json", **self.server.upstream.credentials()}
        if request.content_type:
            headers["Content-Type"] = request.content_type
        with closing(self.server.upstream.connect(timeout=None)) as upstream:
            upstream.request(request.method, request.path, request.body, headers)
            reply = upstream.getresponse()
            if reply.status == 200 and parse_qs(urlsplit(self.path).query).get("watch") in (["true"], ["1"]):
                self.server.watches.append(self.connection)
                self.server.connections.discard(self)
                self.stream(reply)
            elif reply.status < 300 and reply.headers.get_content_type() == "application/json":
                obj = json.load(reply)
                self.server.edit_reply(urlsplit(self.path).path, obj)
                self.reply(reply.status, json.dumps(obj).encode())
            else:
                self.reply(reply.status, reply.read(), reply.headers.get_content_type())

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward

    def reply(self, code, body, content_type="application/json"):
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def stream(self, reply):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in reply:
            event = json.loads(line)
            self.server.edit_reply(urlsplit(self.path).path, event["object"])
            data = json.dumps(event).encode() + b"\n"
            # Events do not align with chunks.
            for chunk in (data[: len(data) // 2], data[len(data) // 2 :]):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
