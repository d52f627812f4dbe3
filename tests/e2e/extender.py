"""A scheduler extender on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from proxy import LoopbackServer


def node_names(request):
    return request["NodeNames"] or [item["metadata"]["name"] for item in request["Nodes"]["items"]]


def passing(request, names, **more):
    """A filter's reply, in the form of its request."""
    if request["NodeNames"]:
        return {"nodenames": [name for name in request["NodeNames"] if name in names], **more}
    items = [item for item in request["Nodes"]["items"] if item["metadata"]["name"] in names]
    return {"nodes": {"items": items}, **more}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((self.path, self.headers["Content-Type"], request))
        reply = self.server.verbs[self.path.removeprefix("/scheduler/")](request)
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Extender(LoopbackServer):
    """`verbs` map a request to a reply. With `tls`, an SSLContext, it serves HTTPS."""

    def __init__(self, tls=None, **verbs):
        self.tls = tls
        self.verbs = verbs
        self.calls = []
        self.closing = threading.Event()
        super().__init__(Handler)
        if tls:
            self.url = self.url.replace("http:", "https:")

    def finish_request(self, request, client_address):
        # Schedulers hang up on answers that are late or long, and on certificates that they distrust.
        with suppress(OSError):
            with self.tls.wrap_socket(request, server_side=True) if self.tls else request as stream:
                super().finish_request(stream, client_address)

    def entry(self, **fields):
        """Its part of a KubeSchedulerConfiguration."""
        verbs = {f"{verb}Verb": verb for verb in self.verbs}
        return {"urlPrefix": f"{self.url}/scheduler/", "weight": 5, **verbs, **fields}

    def close(self):
        self.closing.set()
        super().close()
