"""--tls-min-version and --tls-cipher-suites, by handshakes on the HTTPS and the gRPC port."""

import subprocess

import pytest

from certificates import new_certificate
from processes import free_port

TLS12_SUITES = (
    "ECDHE-ECDSA-AES128-GCM-SHA256",
    "ECDHE-ECDSA-AES256-GCM-SHA384",
    "ECDHE-ECDSA-CHACHA20-POLY1305",
)
TLS13_SUITES = ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384")


def accepts(port, authority, suite):
    """Python's own client cannot choose among the suites of TLS 1.3."""
    offer = ("-tls1_3", "-ciphersuites") if suite in TLS13_SUITES else ("-tls1_2", "-cipher")
    client = (
        "openssl",
        "s_client",
        "-connect",
        f"127.0.0.1:{port}",
        "-CAfile",
        authority,
        "-verify_return_error",
    )
    done = subprocess.run([*client, *offer, suite], stdin=subprocess.DEVNULL, capture_output=True)
    return f"Cipher is {suite}".encode() in done.stdout


@pytest.mark.parametrize(
    "flags, accepted",
    [
        ("", TLS12_SUITES + TLS13_SUITES),
        ("--tls-min-version=VersionTLS13", TLS13_SUITES),
        ("--tls-cipher-suites=TLS_AES_128_GCM_SHA256", TLS13_SUITES[:1]),
        (
            "--tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_RSA_WITH_3DES_EDE_CBC_SHA "
            "--tls-cipher-suites=TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
            TLS12_SUITES[1:] + TLS13_SUITES,
        ),
    ],
)
def test_both_ports_take_only_the_versions_and_suites_of_the_flags(launch, flags, accepted):
    own, ports = new_certificate(launch.folder, "muster"), (free_port(), free_port())
    identity = (f"--tls-cert-file={own.file}", f"--tls-private-key-file={own.key}")
    launch.muster(*flags.split(), *identity, f"--grpc-port={ports[1]}", port=ports[0]).await_log(
        "Serving gRPC"
    )
    for port in ports:
        assert (
            tuple(each for each in TLS12_SUITES + TLS13_SUITES if accepts(port, own.file, each)) == accepted
        )


@pytest.mark.parametrize("suite", ["TLS_NO_SUCH_SUITE", "TLS_RSA_WITH_NULL_SHA"])
def test_an_unknown_suite_stops_the_start(launch, suite):
    muster = launch.muster(f"--tls-cipher-suites={suite}", port=free_port())
    assert muster.exit_code() == 1
    assert "--tls-cipher-suites: expected cipher suites" in muster.log() and suite in muster.log()
