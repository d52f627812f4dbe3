"""A control plane of its own, on which one scenario at a time is set up."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import local

from api import MERGE_PATCH, Api, ApiError, collection_of
from control_plane import SCRIPT, run
from device_themes import ALL_GATES
from objects import named
from random_pods import NAMESPACES

# Without these, pods state their own priority and overhead, and nothing gets a finalizer.
UNWANTED_ADMISSION = (
    "Priority,RuntimeClass,StorageObjectInUseProtection,DefaultTolerationSeconds,DefaultStorageClass,"
    "LimitRanger,ResourceQuota,PodSecurity"
)
PROTOBUF = "application/vnd.kubernetes.protobuf"
AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}


def collection(obj):
    return collection_of(obj).replace("capacitys", "capacities")


def path_of(obj):
    return f"{collection(obj)}/{obj['metadata']['name']}"


def canonical(body):
    """As Go spells it. The server lets nobody patch a claim whose opaque parameters are spelled otherwise."""
    return json.dumps(body, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


class Stage:
    def __init__(self, folder):
        self.folder = folder
        self._thread = local()
        self._pool = ThreadPoolExecutor(3)
        self._used = set()

    def up(self):
        self.assets = Path(run(SCRIPT, "assets").strip())
        flags = [f"--disable-admission-plugins={UNWANTED_ADMISSION}", "--enable-priority-and-fairness=false"]
        flags += [f"--feature-gates={gate}=true" for gate in ALL_GATES]
        flags += ["--runtime-config=resource.k8s.io/v1alpha3=true"]
        run(SCRIPT, "up", self.folder, *flags)
        url, token = ((self.folder / name).read_text().strip() for name in ("server", "token"))
        self.api = Api(url, token, str(self.folder / "ca.crt"))
        for name, labels in NAMESPACES.items():
            namespace = named("v1", "Namespace", name)
            namespace["metadata"]["labels"] = labels
            self.api.create(namespace)

    def down(self):
        self._pool.shutdown()
        run(SCRIPT, "down", self.folder)

    def _send(self, method, path, body, content_type="application/json", accept=PROTOBUF):
        """As Api.request, but it keeps the connection and leaves the reply undecoded."""
        if not hasattr(self._thread, "connection"):
            self._thread.connection = self.api.connect()
        headers = {"Accept": accept, "Content-Type": content_type}
        self._thread.connection.request(
            method, path, body and canonical(body), headers | self.api.credentials()
        )
        reply = self._thread.connection.getresponse()
        data = reply.read()
        if reply.status >= 300:
            raise ApiError(f"{method} {path}", reply.status, data)
        return data

    def get(self, path):
        return json.loads(self._send("GET", path, None, accept="application/json"))

    def patch(self, path, patch):
        self._send("PATCH", path, patch, MERGE_PATCH)

    def create(self, obj):
        self._used.add(collection(obj))
        metadata = dict(obj["metadata"])
        terminating = metadata.pop("deletionTimestamp", False)
        self._send("POST", collection(obj), {**obj, "metadata": metadata})
        if "status" in obj and obj["kind"] != "Node":
            self.patch(f"{path_of(obj)}/status", {"status": obj["status"]})
        if terminating:
            self._send("DELETE", path_of(obj), {"gracePeriodSeconds": 3600})

    def delete(self, obj):
        self._send("DELETE", path_of(obj), AT_ONCE)

    def bind(self, pod, node_name):
        binding = named("v1", "Binding", pod["metadata"]["name"], target={"kind": "Node", "name": node_name})
        self._send("POST", f"{path_of(pod)}/binding", binding)

    def replace_all(self, objects):
        used, self._used = self._used, set()
        list(self._pool.map(lambda path: self._send("DELETE", path, AT_ONCE), used))
        list(self._pool.map(self.create, objects))
