"""Who may read /metrics and /configz, what they and the log never show, and liveness."""

import base64
import json
import os
import subprocess
from contextlib import suppress

import pytest

from api import eventually
from certificates import FOR_CLIENTS, authority_of, new_certificate
from control_plane import RBAC
from objects import named, node, pod
from processes import MUSTER, free_port
from proxy import JsonProxy, status_error
from served import await_status, fetch

CAN_SIGN = ("-addext", "basicConstraints=critical,CA:TRUE")
NO_CACHE = (
    "--authentication-token-webhook-cache-ttl=0s",
    "--authorization-webhook-cache-authorized-ttl=0s",
    "--authorization-webhook-cache-unauthorized-ttl=0s",
)


@pytest.fixture(scope="module")
def reader(control_plane):
    """The token of an account that may get /metrics and nothing else. So may the group "scrapers"."""
    role = named(
        f"{RBAC}/v1", "ClusterRole", "scraper", rules=[{"nonResourceURLs": ["/metrics"], "verbs": ["get"]}]
    )
    subjects = [
        {"apiGroup": RBAC, "kind": "Group", "name": "scrapers"},
        {"kind": "ServiceAccount", "name": "scraper", "namespace": "kube-system"},
    ]
    role_ref = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "scraper"}
    control_plane.admin.create(
        role, named(f"{RBAC}/v1", "ClusterRoleBinding", "scraper", roleRef=role_ref, subjects=subjects)
    )
    return control_plane.service_account("scraper").token


@pytest.fixture
def start(launch):
    def start(*flags, **options):
        port = free_port()
        launch.muster(*flags, port=port, **options)
        await_status(port, "/livez")
        return port

    return start


def client(folder, name, signer, *options, groups=("scrapers",)):
    return new_certificate(folder, name, *signer.as_signer(), *(options or FOR_CLIENTS), groups=groups)


@pytest.fixture
def callers(control_plane, tmp_path, reader):
    """Each caller's credentials, and the status that /metrics has for them."""
    ours, foreign = authority_of(control_plane), new_certificate(tmp_path, "foreign", *CAN_SIGN)
    middle = client(tmp_path, "middle", ours, *CAN_SIGN)
    chained, stranger = client(tmp_path, "chained", middle), client(tmp_path, "stranger", foreign)
    chained.file.write_text(chained.file.read_text() + middle.file.read_text())
    for_servers = client(tmp_path, "server", ours, "-addext", "extendedKeyUsage=serverAuth")
    return {
        "nobody": ({}, 403),
        "an unknown token": ({"token": "no-such-token"}, 401),
        "a token without the right": ({"token": control_plane.muster.token}, 403),
        "a token with it": ({"token": reader}, 200),
        "a certificate in the group": ({"certificate": client(tmp_path, "member", ours)}, 200),
        "a certificate outside it": ({"certificate": client(tmp_path, "outsider", ours, groups=())}, 403),
        "a chain": ({"certificate": chained}, 200),
        "a server's certificate": ({"certificate": for_servers}, 401),
        "another authority's certificate": ({"certificate": stranger}, 401),
        "that beside a good token": ({"certificate": stranger, "token": reader}, 200),
    }


def check_callers(port, callers):
    await_status(port, "/metrics", **callers["a token with it"][0])
    statuses = {
        name: fetch(port, "/metrics", **credentials).status for name, (credentials, _) in callers.items()
    }
    assert statuses == {name: status for name, (_, status) in callers.items()}
    assert fetch(port, "/configz", **callers["a token with it"][0]).status == 403


def test_only_callers_that_the_cluster_allows_read_the_metrics(start, callers):
    check_callers(port := start(), callers)
    assert {fetch(port, "/livez", **credentials).status for credentials, _ in callers.values()} == {200}


def test_kube_scheduler_answers_those_callers_alike(launch, callers):
    launch.kube_scheduler(port := free_port(), "--leader-elect=false")
    await_status(port, "/metrics", **callers["a chain"][0])
    check_callers(port, callers)


def test_a_client_ca_file_replaces_the_clusters_authority(control_plane, tmp_path, start, reader):
    own = new_certificate(tmp_path, "own", *CAN_SIGN)
    port = start("--client-ca-file", own.file)
    await_status(port, "/metrics", certificate=client(tmp_path, "a", own))
    assert (
        fetch(port, "/metrics", certificate=client(tmp_path, "b", authority_of(control_plane))).status == 401
    )


@pytest.mark.parametrize(
    "flag", ["--client-ca-file", "--authentication-kubeconfig", "--authorization-kubeconfig"]
)
def test_a_wrong_file_for_access_checks_stops_the_start(launch, flag):
    file = launch.write("wrong", "neither PEM nor a kubeconfig")
    muster = launch.muster(flag, file, port=free_port())
    assert muster.exit_code() == 1
    assert f"{flag}: {file}" in muster.log()


def test_an_account_that_may_not_review_serves_only_the_open_paths(
    control_plane, tmp_path, launch, start, reader
):
    powerless = launch.kubeconfig(control_plane.service_account("powerless"))
    port = start("--authorization-always-allow-paths=/configz", kubeconfig=powerless)
    certificate = client(tmp_path, "member", authority_of(control_plane))
    for credentials in (
        {"token": reader},
        {"token": control_plane.admin.token},
        {"certificate": certificate},
        {},
    ):
        assert fetch(port, "/metrics", **credentials).status == 503
    assert "Muster is not allowed to create tokenreviews" in launch.processes[0].log()
    assert fetch(port, "/configz").status == 200


class FailingReviews(JsonProxy):
    """Fails the requests for one resource, with an error that repeats what was asked."""

    failing = None

    def edit_request(self, request):
        if request.path.endswith(f"/{self.failing}"):
            raise status_error(500, "InternalError", f"cannot handle {request.body}")
        if request.path.endswith("reviews") and "json" not in request.content_type:
            raise status_error(415, "UnsupportedMediaType", "only JSON")
        return request


@pytest.mark.parametrize("resource", ["tokenreviews", "subjectaccessreviews"])
def test_metrics_close_while_a_review_fails_and_no_token_is_logged(
    control_plane, launch, serve, start, reader, resource
):
    proxy = serve(FailingReviews(control_plane.muster))
    through = launch.kubeconfig(proxy.api)
    port = start(
        *NO_CACHE, "-v=10", "--authentication-kubeconfig", through, "--authorization-kubeconfig", through
    )
    await_status(port, "/metrics", token=reader)
    proxy.failing = resource
    assert fetch(port, "/metrics", token=reader).status == 503
    proxy.failing = None
    await_status(port, "/metrics", token=reader)

    log = launch.processes[0].log()
    assert f"cannot create {resource}: HTTP 500" in log
    assert reader[-20:] not in log and reader[:20] not in log
    asked = [json.loads(each.body) for each in proxy.requests if b'"nonResourceAttributes"' in each.body]
    assert asked[0]["spec"]["extra"]["authentication.kubernetes.io/credential-id"][0].startswith("JTI=")


def test_configz_has_the_configuration_in_effect_and_no_private_key(control_plane, launch, start):
    own = new_certificate(launch.folder, "extender")
    key, certificate = (base64.b64encode(file.read_bytes()).decode() for file in own)
    tls = {"keyData": key, "certData": certificate, "caData": certificate}
    extender = {"urlPrefix": f"https://127.0.0.1:{free_port()}", "enableHTTPS": True, "tlsConfig": tls}
    config = launch.config(podMaxBackoffSeconds=7, extenders=[extender])
    port = start("--config", config, "--leader-elect-lease-duration=20s", "-v=10")

    reply = await_status(port, "/configz", token=control_plane.admin.token)
    served = json.loads(reply.body)["componentconfig"]
    assert reply.content_type == "application/json"
    assert (served["podMaxBackoffSeconds"], served["leaderElection"]["leaseDuration"]) == (7, "20s")
    assert served["extenders"][0]["tlsConfig"] == {**tls, "keyData": "REDACTED"}
    assert key not in launch.processes[0].log()


SECRET = "s3cret-s3cret"
# What each puts into the kubeconfig.
MISPLACED_SECRETS = {
    "a refused token": {"user": {"token": SECRET}},
    "a token with a line break": {"user": {"token": f"{SECRET}\n{SECRET}"}},
    "a token in a list": {"user": {"token": [SECRET]}},
    "a password": {"user": {"username": "me", "password": SECRET}},
    "a key that is not base64": {"user": {"client-certificate-data": "", "client-key-data": SECRET}},
    "a user that is only a token": {"user": SECRET},
    "a password in the server": {"server": f"https://me:{SECRET}@127.0.0.1:PORT"},
    "a password in a malformed server": {"server": f"https://me:{SECRET}@127.0.0.1:x"},
    "a proxy's password": {"proxy-url": f"http://me:{SECRET}@127.0.0.1:PORT"},
    "a malformed proxy's password": {"proxy-url": f"ftp://me:{SECRET}@127.0.0.1:PORT"},
    "a plugin that prints a bare token": {
        "user": {
            "exec": {
                "apiVersion": "client.authentication.k8s.io/v1",
                "interactiveMode": "Never",
                "command": "echo",
                "args": [SECRET],
            }
        }
    },
}


@pytest.mark.parametrize("fields", MISPLACED_SECRETS.values(), ids=MISPLACED_SECRETS)
def test_an_error_about_credentials_does_not_show_them(launch, fields):
    fields = json.loads(json.dumps(fields).replace("PORT", str(free_port())))
    muster = launch.muster("-v=10", kubeconfig=launch.kubeconfig(**fields))

    def complained():
        assert " error " in muster.log() or " warning " in muster.log()

    eventually(complained)
    muster.terminate()
    assert SECRET not in muster.log()


def test_liveness_fails_while_the_loop_is_stuck_and_metrics_are_still_served(cluster, launch, reader):
    """The loop sticks as it does when a log collector stops reading."""
    port, (log_out, log_in) = free_port(), os.pipe()
    flags = (
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        "--leader-elect=false",
        "--liveness-timeout=1s",
    )
    muster = subprocess.Popen(
        [MUSTER, *flags, "-v=2", f"--kubeconfig={launch.kubeconfig()}"], stderr=log_in, env={}
    )
    # Opened anew, so that only our own writes do not block.
    filler = os.open(f"/proc/self/fd/{log_in}", os.O_WRONLY | os.O_NONBLOCK)
    try:
        cluster.settle()
        await_status(port, "/livez")
        with suppress(BlockingIOError):
            while True:
                os.write(filler, b".")
        cluster.create(node("a"), pod("logged-when-bound"))
        assert "stuck" in await_status(port, "/livez", 500).body
        assert fetch(port, "/metrics", token=reader).status == 200

        os.read(log_out, 1 << 20)
        await_status(port, "/livez")
    finally:
        muster.kill()
        muster.wait()
        for descriptor in (log_out, log_in, filler):
            os.close(descriptor)
