"""A client of what Muster serves on its own port."""

import http.client
import re
import ssl
from contextlib import closing
from typing import NamedTuple

from api import PATIENCE, eventually


class Reply(NamedTuple):
    status: int
    body: str = ""
    content_type: str = ""


def fetch(port, path, token=None, certificate=None):
    """Status 0 if nothing listens. Like the kubelet, this does not verify the self-signed certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if certificate:
        context.load_cert_chain(certificate.file, certificate.key)
    with closing(http.client.HTTPSConnection("127.0.0.1", port, timeout=PATIENCE, context=context)) as server:
        try:
            server.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
        except ConnectionRefusedError:
            return Reply(0)
        reply = server.getresponse()
        return Reply(reply.status, reply.read().decode(), reply.headers["Content-Type"])


def await_status(port, path, status=200, **credentials):
    def check():
        reply = fetch(port, path, **credentials)
        assert reply.status == status
        return reply

    return eventually(check)


class Metrics:
    """One scrape."""

    def __init__(self, text):
        self.text = text
        self.types = dict(re.findall(r"^# TYPE (\S+) (\S+)$", text, re.MULTILINE))
        self.samples = [
            (name, dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value))
            for name, labels, value in re.findall(r"^(\w+)({.*})? (\S+)$", text, re.MULTILINE)
        ]

    def series(self, metric, **labels):
        return [each for each in self.samples if each[0] == metric and labels.items() <= each[1].items()]

    def total(self, metric, **labels):
        series = self.series(metric, **labels)
        assert series, f"no series of {metric} has {labels}"
        return sum(value for _, _, value in series)


def scrape(port, token):
    return Metrics(await_status(port, "/metrics", token=token).body)
