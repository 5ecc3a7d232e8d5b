"""Runs Apache Kafka and Redis on loopback, without Docker. `make stack` and the tests use this."""

import base64
import hashlib
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

HOST = "127.0.0.1"
POM = Path(__file__).with_name("pom.xml")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
# One small broker starts sooner and idles more quietly without the optimising compiler.
JVM_OPTIONS = ("-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


class StackError(Exception):
    """A server cannot start. The message names the fix."""


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def program(name: str) -> str:
    if (path := shutil.which(name)) is None:
        raise StackError(f"{name} is not on PATH: run `make tools`, or install it")
    return path


def kafka_jars() -> Path:
    """The folder of Kafka's jars, which Maven fills on first use."""
    folder = POM.parents[1] / ".cache" / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        options = ["-DincludeScope=runtime", f"-DoutputDirectory={partial}"]
        subprocess.run([program("mvn"), "-B", "-q", "-f", POM, COPY_JARS, *options], check=True)
        partial.rename(folder)
    return folder


class Server:
    """A server process that keeps its data in `folder`, so that it can be started again."""

    def __init__(self, command: Sequence[str], folder: Path, port: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.command, self.folder, self.port = command, folder, port
        self.log = folder / "server.log"

    def start(self) -> None:
        name = type(self).__name__
        if listening(self.port):
            raise StackError(f"{name} cannot start: stop the program that is on port {self.port}")
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 240
        while not listening(self.port):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise StackError(f"{name} did not start:\n{self.log.read_text()[-2000:]}")
            time.sleep(0.05)

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.process.send_signal(how)
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Redis(Server):
    def __init__(self, folder: Path, port: int, *options: str) -> None:
        command = [program("redis-server"), "--bind", HOST, "--port", str(port), "--save", ""]
        super().__init__([*command, "--appendonly", "yes", *options], folder, port)
        self.url = f"redis://{HOST}:{port}"


class Kafka(Server):
    """One node in KRaft mode. `listeners` adds ports by security protocol, such as SASL_SSL."""

    def __init__(
        self,
        folder: Path,
        port: int,
        listeners: Mapping[str, int] = {},
        properties: Mapping[str, object] = {},
    ) -> None:
        java = [program("java"), *JVM_OPTIONS, "-cp", str(kafka_jars() / "*")]
        java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        super().__init__([*java, "kafka.Kafka", "server.properties"], folder, port)
        self.address = f"{HOST}:{port}"
        ports = {"PLAINTEXT": port, **listeners, "CONTROLLER": free_port()}
        addresses = ",".join(f"{name}://{HOST}:{number}" for name, number in ports.items())
        protocols = {name: name for name in ports} | {"CONTROLLER": "PLAINTEXT"}
        values = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.bootstrap.servers": f"{HOST}:{ports['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": addresses,
            "advertised.listeners": addresses,
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": folder / "data",
            "log.cleaner.dedupe.buffer.size": 2**22,
            "message.max.bytes": 2**24,
            "num.partitions": 12,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            **properties,
        }
        lines = (f"{name}={value}\n" for name, value in values.items())
        (folder / "server.properties").write_text("".join(lines))
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = ["--standalone", f"--cluster-id={cluster}", "--config=server.properties"]
        storage_tool = [*java, "kafka.tools.StorageTool", "format", *options]
        done = subprocess.run(storage_tool, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise StackError(f"Kafka needs Java 17 or later, and said:\n{done.stderr[-2000:]}")


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with (
            tempfile.TemporaryDirectory(prefix="facesift-stack-") as folder,
            Redis(Path(folder, "redis"), 6379) as redis,
            Kafka(Path(folder, "kafka"), 9092) as kafka,
        ):
            print(f"Kafka is on {kafka.address} and Redis on {redis.url}.")
            print("Ctrl-C stops both and deletes their data.", flush=True)
            while all(server.process.poll() is None for server in (kafka, redis)):
                time.sleep(1)
            sys.exit(f"A server stopped:\n{kafka.log.read_text()}{redis.log.read_text()}")
    except StackError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
