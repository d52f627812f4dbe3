"""Keys and certificates for tests."""

from pathlib import Path
from typing import NamedTuple

from control_plane import run

FOR_CLIENTS = ("-addext", "extendedKeyUsage=clientAuth")


class Certificate(NamedTuple):
    key: Path
    file: Path

    def as_signer(self):
        return ("-CA", self.file, "-CAkey", self.key)


def authority_of(control_plane):
    return Certificate(control_plane.folder / "ca.key", control_plane.folder / "ca.crt")


def new_certificate(folder, name, *options, groups=()):
    """Self-signed, unless `options` name a signer."""
    made = Certificate(folder / f"{name}.key", folder / f"{name}.crt")
    algorithm = "-config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    subject = "".join(f"/O={group}" for group in groups) + f"/CN={name}"
    run(
        "openssl",
        "req",
        "-x509",
        *algorithm,
        "-subj",
        subject,
        "-keyout",
        made.key,
        "-out",
        made.file,
        *options,
    )
    return made
