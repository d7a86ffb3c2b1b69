"""`rediss://`, against a real Redis whose certificate is trusted and names one host."""

import subprocess

import pytest
from kombu.exceptions import OperationalError

from tests.support.commands import free_port
from tests.support.servers import Redis
from thali.pools.broker import Broker


@pytest.mark.parametrize("query", ["", "?ssl_cert_reqs=required"])
def test_the_certificate_of_another_host_is_refused(tmp_path, monkeypatch, query):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=redis"]
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request, "-addext", "subjectAltName=IP:127.0.0.1", *files], check=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))

    def connect(host):
        app = Broker(f"rediss://{host}:{port}/0{query}", "thali").new_app()
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)

    tls = ["--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key]
    with Redis(["--save", "", *tls, "--tls-auth-clients", "no"]):
        connect("127.0.0.1")
        with pytest.raises(OperationalError, match="mismatch"):
            connect("localhost")
