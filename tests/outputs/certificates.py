"""A TLS certificate for loopback."""

import subprocess

from tests.support.processes import program


def self_signed(folder):
    """The paths of the certificate, which is its own authority, and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    options = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    command = [program("openssl"), *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key
