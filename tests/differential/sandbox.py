"""A loopback proxy through which a scheduler reads the real cluster and changes nothing in it."""

import http.client
import json
import queue
import re
import socket
from contextlib import closing, suppress
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

import proxy
from api import PATIENCE, Api
from objects import condition

POD_PATH = re.compile(r"/api/v1/namespaces/[^/]+/pods/([^/]+)(?:/(\w+))?")
REFUSAL = proxy.status_error(403, "Forbidden", "the test refuses this write")
SUCCESS = b'{"kind": "Status", "apiVersion": "v1", "status": "Success"}'
ANY_POD = b'{"kind": "Pod", "apiVersion": "v1"}'


@dataclass
class Decision:
    """What one scheduler has made of one probe."""

    node: str = ""
    reason: str = ""
    message: str = ""
    nominated: str = ""
    victims: set = field(default_factory=set)
    # Weighted, by feasible node and then by plugin.
    scores: dict = field(default_factory=dict, repr=False)
    # The nodes on which it has found victims; known only of kube-scheduler.
    candidates: set = field(default_factory=set, repr=False)


class Sandbox(proxy.LoopbackServer):
    def __init__(self, upstream):
        self.upstream = upstream
        self.hidden = set()  # Resources that the scheduler sees as empty.
        self.deleted = set()  # The names of the pods that the scheduler has asked to delete.
        self.writes = queue.SimpleQueue()
        self.bind_answers = queue.SimpleQueue()
        self.idle_connections = []
        self.watches = []
        super().__init__(Handler)
        self.api = Api(self.url)

    def follow(self, pod_name, decision, until):
        """Adds the scheduler's writes to `decision` until `until(decision)`; false if they stop first."""
        while not until(decision):
            try:
                name, action, body = self.writes.get(timeout=PATIENCE)
            except queue.Empty:
                return False
            if action == "delete":
                self.deleted.add(name)
            elif action == "binding":
                assert name == pod_name, f"a bind for {name} came while {pod_name} was the probe"
                decision.node = body["target"]["name"]
            elif name == pod_name and (scheduled := condition(body, "PodScheduled")):
                decision.reason, decision.message = scheduled["reason"], scheduled["message"]
                decision.nominated = body["status"].get("nominatedNodeName") or ""
        return True

    def reset(self):
        """For a new process."""
        self.deleted.clear()
        self.bind_answers.put(False)
        self.writes, self.bind_answers = queue.SimpleQueue(), queue.SimpleQueue()
        while self.watches:
            with suppress(OSError):
                self.watches.pop().shutdown(socket.SHUT_RDWR)

    def close(self):
        super().close()
        self.reset()
        for connection in self.idle_connections:
            connection.close()


class Handler(proxy.Handler):
    wbufsize = -1  # One packet for each reply.

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if query.get("resourceVersion") == "0":
            del query["resourceVersion"]  # It would allow a stale list.
        if url.path.rsplit("/", 1)[-1] in self.server.hidden:
            query["labelSelector"] = "no-such-label"
        try:
            upstream = self.server.idle_connections.pop()
        except IndexError:
            upstream = self.server.upstream.connect(timeout=None)
        headers = {"Accept": self.headers["Accept"], **self.server.upstream.credentials()}
        upstream.request("GET", f"{url.path}?{urlencode(query)}", headers=headers)
        if "watch" in query:
            self.server.watches.append(upstream.sock)
            with closing(upstream):
                self.stream(upstream.getresponse())
        else:
            reply = upstream.getresponse()
            self.reply(reply.status, reply.read(), reply.headers["Content-Type"])
            self.server.idle_connections.append(upstream)

    def stream(self, reply):
        self.close_connection = True
        self.send_response(reply.status)
        self.send_header("Content-Type", reply.headers["Content-Type"])
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.flush()
        while data := reply.read1():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
            self.wfile.flush()
        raise http.client.HTTPException("the watch has ended")

    def write(self):
        writes, bind_answers = self.server.writes, self.server.bind_answers
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = urlsplit(self.path).path
        if "/events" in path:
            return self.reply(201, body)
        if not (match := POD_PATH.fullmatch(path)):
            return self.reply(REFUSAL.code, REFUSAL.body)
        action = match[2] or self.command.lower()
        writes.put((match[1], action, json.loads(body or "{}")))
        if action != "binding":
            self.reply(200, ANY_POD)
        elif bind_answers.get():
            self.reply(201, SUCCESS)
        else:
            self.reply(REFUSAL.code, REFUSAL.body)

    do_POST = do_PUT = do_PATCH = do_DELETE = write

    def finish(self):
        with suppress(OSError):
            super().finish()
