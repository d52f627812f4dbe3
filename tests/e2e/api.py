"""A small Kubernetes client, and waiting with a deadline."""

import http.client
import json
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from urllib.parse import urlsplit

# Generous, because only a failing test waits this long.
PATIENCE = 30

NODES = "/api/v1/nodes"
PODS = "/api/v1/namespaces/default/pods"
EVENTS = "/apis/events.k8s.io/v1/namespaces/default/events"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"

MERGE_PATCH = "application/merge-patch+json"


class ApiError(Exception):
    def __init__(self, request, code, body):
        super().__init__(f"{request}: {code} {body.decode(errors='replace')}")
        self.code = code
        self.body = body


def eventually(check, timeout=PATIENCE):
    """Calls `check` until it stops failing its assertions, and returns what it returns."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            return check()
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def plural_of(kind):
    if kind.endswith("y"):
        return f"{kind.lower()[:-1]}ies"
    return kind.lower() + ("es" if kind.endswith("s") else "s")


def collection_of(obj):
    prefix = "/api/v1" if obj["apiVersion"] == "v1" else f"/apis/{obj['apiVersion']}"
    if namespace := obj["metadata"].get("namespace"):
        prefix += f"/namespaces/{namespace}"
    return f"{prefix}/{plural_of(obj['kind'])}"


@dataclass(frozen=True)
class Api:
    url: str
    token: str = ""
    ca_file: str = ""

    def connect(self, timeout=PATIENCE):
        address = urlsplit(self.url)
        if address.scheme == "http":
            return http.client.HTTPConnection(address.netloc, timeout=timeout)
        context = ssl.create_default_context(cafile=self.ca_file)
        return http.client.HTTPSConnection(address.netloc, timeout=timeout, context=context)

    def credentials(self):
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def request(self, method, path, body=None, content_type="application/json"):
        connection = self.connect()
        try:
            headers = {"Accept": "application/json", "Content-Type": content_type, **self.credentials()}
            connection.request(method, path, None if body is None else json.dumps(body).encode(), headers)
            reply = connection.getresponse()
            data = reply.read()
        finally:
            connection.close()
        if reply.status >= 300:
            raise ApiError(f"{method} {path}", reply.status, data)
        return json.loads(data)

    def get(self, path):
        return self.request("GET", path)

    def exists(self, path):
        try:
            self.get(path)
        except ApiError as error:
            if error.code != 404:
                raise
            return False
        return True

    def items(self, path):
        return self.get(path)["items"]

    def create(self, *objects):
        """Creates the objects one after the other, so that a watcher sees those of one kind in order."""
        return [self.request("POST", collection_of(obj), obj) for obj in objects]

    def create_in_parallel(self, objects):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.create, objects))

    def patch(self, path, patch):
        return self.request("PATCH", path, patch, MERGE_PATCH)

    def delete(self, path):
        return self.request("DELETE", path)

    def delete_at_once(self, path):
        return self.request("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})
