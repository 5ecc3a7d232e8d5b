"""Real Kafka and Redis on free loopback ports, started once by the launcher of `make stack`."""

import os
import shutil
import subprocess

import pytest

from deploy.stack import Kafka, Redis, free_port

USER, PASSWORD = "moderation", "correct-horse"


def need(program):
    """The program's path. Without it the test skips, or in CI fails."""
    if not (path := shutil.which(program)):
        outcome = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        outcome(f"{program} is not on PATH: run `make tools`")
    return path


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A folder with cert.pem and key.pem: self-signed, for 127.0.0.1."""
    folder = tmp_path_factory.mktemp("tls")
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    )
    subprocess.run([need("openssl"), *request.split()], cwd=folder, check=True, capture_output=True)
    pems = (folder / "key.pem").read_text() + (folder / "cert.pem").read_text()
    (folder / "both.pem").write_text(pems)
    return folder


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, certificate):
    """`secure` has the addresses of its SASL_SSL listener and of its SSL one, for mutual TLS."""
    need("java"), need("mvn")
    ports = {"SASL_SSL": free_port(), "SSL": free_port()}
    modules = "org.apache.kafka.common.security"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificate / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate / "cert.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{modules}.scram.ScramLoginModule required;"
        ),
    }
    with Kafka(tmp_path_factory.mktemp("kafka"), free_port(), ports, properties) as server:
        server.secure = {protocol: f"127.0.0.1:{port}" for protocol, port in ports.items()}
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    need("redis-server")
    with Redis(tmp_path_factory.mktemp("redis"), free_port()) as server:
        yield server


@pytest.fixture
def pool(kafka, redis_server, tmp_path):
    from tests.pool import Pool

    with Pool(kafka, redis_server, tmp_path) as pool:
        yield pool
