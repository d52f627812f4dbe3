"""Records every version of a collection's objects, for states that are too brief for polling."""

import json
import socket
import threading


class Watch:
    def __init__(self, api, collection, on_version=lambda obj: None):
        """`on_version` is called on the watch's own thread, and its errors stop the watch."""
        self._on_version = on_version
        self._lock = threading.Lock()  # Guards the next two.
        self._versions = []
        self._live = {}
        self._closing = False
        self._error = None
        self._connection = api.connect(timeout=None)
        path = f"{collection}?watch=true&resourceVersion=0"
        self._connection.request("GET", path, headers=api.credentials())
        self._thread = threading.Thread(target=self._read, args=(self._connection.getresponse(),))
        self._thread.start()

    def close(self):
        self._closing = True
        self._connection.sock.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._connection.close()

    def versions(self):
        """The oldest comes first."""
        return self._copy(self._versions)

    def live(self):
        return self._copy(self._live.values())

    def _copy(self, objects):
        if self._error:
            raise RuntimeError("the watch stopped") from self._error
        with self._lock:
            return list(objects)

    def _read(self, events):
        try:
            for event in map(json.loads, events):
                obj = event["object"]
                with self._lock:
                    if event["type"] == "DELETED":
                        del self._live[obj["metadata"]["uid"]]
                        continue
                    self._live[obj["metadata"]["uid"]] = obj
                    self._versions.append(obj)
                self._on_version(obj)
            raise EOFError("the watch ended")
        except Exception as error:
            if not self._closing:
                self._error = error
