"""Whatever hangs costs only its own reads, and no more than the timeout."""

import socket
import socketserver
import sys
import threading
from contextlib import suppress

import pytest

from auditor.core.targets import CollectOptions, Target
from tests.collectors.live import collect, serving


@pytest.fixture
def hung():
    """The command of a program that never answers. The test fails unless the program is killed."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(10)
        script = f"import socket; socket.create_connection({listener.getsockname()}).recv(1)"
        yield [sys.executable, "-S", "-c", script]
        with listener.accept()[0] as connection:
            connection.settimeout(10)
            assert connection.recv(1) == b""


@pytest.fixture(params=[b"X-Padding: ", b"Content-Length: 100000\r\n\r\n"], ids=["head", "body"])
def trickling(request):
    """The address of a server that sends a byte every 50 ms, so that no socket ever times out."""
    over = threading.Event()

    class Trickle(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n" + head)
                while not over.wait(0.05):
                    self.request.sendall(b" ")

    head = request.param
    with serving(Trickle) as port:
        yield f"http://127.0.0.1:{port}"
        over.set()


def test_a_reply_of_aws_that_trickles(prod, read, trickling, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_EC2", trickling)
    cluster = read(timeout=2)
    assert cluster.instances.reason == "no answer in 2 s" and cluster.nodes.known


def test_a_reply_of_kubernetes_that_trickles(prod, read, trickling):
    prod.data["endpoint"] = trickling
    cluster = read(timeout=2)
    assert "in 2 s" in cluster.nodes.reason
    assert cluster.instances.known, cluster.instances.reason


def test_a_hung_credential_process(prod, hung, tmp_path, monkeypatch):
    command = " ".join(f'"{word}"' for word in hung)
    (tmp_path / "config").write_text(f"[profile vault]\ncredential_process = {command}\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    snapshot = collect([Target(profile="vault"), Target()], CollectOptions(timeout=2))
    (gap,) = snapshot.gaps
    assert gap.what == "credentials of profile vault" and "in 2 s" in gap.reason
    assert snapshot.clusters[0].nodes.known


def test_a_hung_exec_plugin(fake, prod, hung, kubeconfig):
    fake.cluster("other")
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": hung[0], "args": hung[1:]}
    file = kubeconfig({"exec": plugin}, mine=prod.data["endpoint"])
    other, stuck = collect([Target()], CollectOptions(kubeconfig=file, timeout=2)).clusters
    assert "exec plugin of context mine gave no credentials in 2 s" in stuck.nodes.reason
    assert stuck.nodegroups.known and other.nodes.known
