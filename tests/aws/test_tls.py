"""All connections share one TLS context, which changes nothing about trust or proxies."""

import os
import select
import socket
import ssl
import threading
from contextlib import ExitStack, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import certifi
import pytest
import trustme

from chalicelib.aws.cloud import Cloud
from chalicelib.aws.gateway import BotoGateway
from chalicelib.aws.signed_http import SignedHttp
from chalicelib.errors import JanitorError
from chalicelib.scan.listing import scan_organization
from orgsim.generate import generate, reachable_tagged_roots
from orgsim.server import Simulator


class Tunnel(StreamRequestHandler):
    """A proxy that leads only to the test's own simulator."""

    def handle(self):
        self.server.asked.append(self.rfile.readline().decode().split()[:2])
        while self.rfile.readline().strip():
            pass
        with socket.create_connection(self.server.target) as far, suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {far: self.connection, self.connection: far}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (data := ready[0].recv(2**16)):
                    return
                other[ready[0]].sendall(data)


class Network:
    """Servers on loopback, and an authority of their own that the settings trust."""

    def __init__(self, folder, stack):
        self.world, self.authority, self._stack = generate(3, seed=1), trustme.CA(), stack
        self.bundle = str(folder / "bundle.pem")
        self.authority.cert_pem.write_to_path(self.bundle)
        os.environ["AWS_CA_BUNDLE"] = self.bundle

    def serve(self, name="127.0.0.1"):
        serving = Simulator(self.world, latency=False).serving(certified(self.authority, name))
        self.url = os.environ["AWS_ENDPOINT_URL"] = self._stack.enter_context(serving)

    def proxy(self, tls=None):
        """The requests that it gets."""
        server = self._stack.enter_context(ThreadingTCPServer(("127.0.0.1", 0), Tunnel))
        server.daemon_threads, server.asked = True, []
        server.target = ("127.0.0.1", urlsplit(self.url).port)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self._stack.callback(server.shutdown)
        scheme = "https" if tls else "http"
        os.environ["HTTPS_PROXY"] = f"{scheme}://127.0.0.1:{server.server_address[1]}"
        return server.asked


def certified(authority, name="127.0.0.1"):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(tls)
    return tls


@pytest.fixture
def network(tmp_path, monkeypatch):
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name == "REQUESTS_CA_BUNDLE":
            del os.environ[name]
    with ExitStack() as stack:
        yield Network(tmp_path, stack)


def call_aws():
    assert Cloud(BotoGateway()).caller_arn


def call_the_api():
    status, _ = SignedHttp(os.environ["AWS_ENDPOINT_URL"]).send("POST", "/", {})
    assert status == 501  # The simulator's own answer: it has no API.


either_way = pytest.mark.parametrize("call", [call_aws, call_the_api])


def test_the_bundle_is_loaded_once_into_the_context_of_every_connection(network, monkeypatch):
    network.serve()
    loads, contexts = [], []
    load, wrap = ssl.SSLContext.load_verify_locations, ssl.SSLContext.wrap_socket
    monkeypatch.setattr(
        ssl.SSLContext, "load_verify_locations", lambda c, *a: loads.append(a) or load(c, *a)
    )
    monkeypatch.setattr(
        ssl.SSLContext, "wrap_socket", lambda c, *a, **k: contexts.append(c) or wrap(c, *a, **k)
    )
    stacks, _ = scan_organization(Cloud(BotoGateway()))
    call_aws()
    call_the_api()
    assert {stack.id for stack in stacks} == reachable_tagged_roots(network.world)
    assert loads == [(network.bundle,)]
    assert len(contexts) > 17
    assert len(set(contexts)) == 1


@either_way
@pytest.mark.parametrize("setting", ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "profile"])
def test_each_setting_for_a_bundle_is_heeded(network, tmp_path, call, setting):
    network.serve()
    del os.environ["AWS_CA_BUNDLE"]
    os.environ["REQUESTS_CA_BUNDLE"] = certifi.where()  # The other two outrank it.
    if setting == "profile":
        (tmp_path / "config").write_text(f"[default]\nca_bundle = {network.bundle}\n")
        os.environ["AWS_CONFIG_FILE"] = str(tmp_path / "config")
    else:
        os.environ[setting] = network.bundle
    call()


@either_way
@pytest.mark.parametrize("proxied", [False, True])
@pytest.mark.parametrize("bundle", [None, certifi.where()])
def test_an_authority_that_the_settings_do_not_name_is_refused(network, call, proxied, bundle):
    network.serve()
    if proxied:
        network.proxy()
    call()
    os.environ["SSL_CERT_FILE"] = os.environ.pop("AWS_CA_BUNDLE")  # The system's do not count.
    if bundle:
        os.environ["AWS_CA_BUNDLE"] = bundle
    with pytest.raises(JanitorError, match="CERTIFICATE_VERIFY_FAILED"):
        call()


@either_way
@pytest.mark.parametrize("proxied", [False, True])
def test_a_certificate_for_another_name_is_refused(network, call, proxied):
    network.serve("another.example")
    if proxied:
        network.proxy()
    with pytest.raises(JanitorError, match=r"doesn't match|mismatch"):
        call()
    assert not network.world.calls


@either_way
@pytest.mark.parametrize("over_tls", [False, True])
def test_a_proxy_is_used_unless_the_host_is_exempt(network, call, over_tls):
    network.serve()
    asked = network.proxy(certified(network.authority) if over_tls else None)
    call()
    assert asked == [["CONNECT", urlsplit(network.url).netloc]]
    os.environ["NO_PROXY"] = "127.0.0.1"
    call()
    assert len(asked) == 1


@pytest.mark.parametrize("fault", ["untrusted", "misnamed"])
def test_a_proxys_own_certificate_is_checked_too(network, fault):
    network.serve()
    untrusted, misnamed = certified(trustme.CA()), certified(network.authority, "another.example")
    asked = network.proxy(untrusted if fault == "untrusted" else misnamed)
    with pytest.raises(JanitorError, match="Proxy"):
        call_aws()
    assert not network.world.calls
    assert not any(asked)


@either_way
@pytest.mark.parametrize("content", [None, "", "not a certificate"])
def test_a_bundle_that_cannot_be_loaded_is_named(network, tmp_path, call, content):
    network.serve()
    os.environ["AWS_CA_BUNDLE"] = str(tmp_path / "bad.pem")
    if content is not None:
        (tmp_path / "bad.pem").write_text(content)
    with pytest.raises(JanitorError, match=r"cannot load the CA bundle .*bad\.pem"):
        call()
