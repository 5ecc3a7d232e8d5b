"""Connections to Kafka, shared by the worker and the client."""

import logging
import ssl
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition, errors
from kafka.net.compat import KafkaNetClient

from facesift.worker.delivery.lenient import tolerate_header_names
from facesift.worker.errors import OutageError, SetupError
from facesift.worker.settings import Settings

CONNECT_TIMEOUT_MS = 10_000
FIXES = {
    "SaslAuthenticationFailed": "FACESIFT_KAFKA_USERNAME and _PASSWORD",
    "UnsupportedSaslMechanism": "FACESIFT_KAFKA_SASL_MECHANISM",
    "CERTIFICATE_VERIFY_FAILED": "FACESIFT_KAFKA_CA_FILE",
}
# A broker closes the connection after refusing a login, and a busy client sees only the closing.
SASL_FIXES = {"socket disconnected": "FACESIFT_KAFKA_USERNAME, _PASSWORD or _SECURITY_PROTOCOL"}


class TooLargeError(Exception):
    """The topic does not take a record of this size."""


def options(settings: Settings) -> dict[str, Any]:
    """What every kind of Kafka client is built with."""
    password = settings.kafka_password
    return {
        "bootstrap_servers": settings.kafka_bootstrap_servers.replace(" ", "").split(","),
        "client_id": "facesift",
        "security_protocol": settings.kafka_security_protocol,
        "ssl_context": _tls(settings) if "SSL" in settings.kafka_security_protocol else None,
        "sasl_mechanism": settings.kafka_sasl_mechanism if password else None,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": password.get_secret_value() if password else None,
        "bootstrap_timeout_ms": CONNECT_TIMEOUT_MS,
        "reconnect_backoff_max_ms": 1000,
    }


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file)
    except OSError as error:
        raise SetupError(
            f"FACESIFT_KAFKA_CA_FILE, _CERT_FILE and _KEY_FILE must be readable PEM files: {error}"
        ) from None
    return context


@contextmanager
def reaching(settings: Settings) -> Iterator[None]:
    """Turns Kafka's errors into one line that names the fix."""
    servers = settings.kafka_bootstrap_servers
    try:
        yield
    except errors.AuthorizationError as error:
        raise OutageError(f"Kafka at {servers} denies access ({error}): grant it") from None
    except errors.KafkaError as error:
        raise OutageError(
            f"cannot use Kafka at {servers} ({error}): start it (`make stack`), or correct "
            "FACESIFT_KAFKA_BOOTSTRAP_SERVERS or _SECURITY_PROTOCOL"
        ) from None


def _connect[Client](kind: Callable[..., Client], settings: Settings, **extra: Any) -> Client:
    """Left to itself, a client that reaches no broker keeps its thread and sockets for ever."""
    with ExitStack() as on_failure:

        def network(**config: Any) -> KafkaNetClient:
            return on_failure.enter_context(closing(KafkaNetClient(**config)))

        client = kind(**options(settings), kafka_client=network, **extra)
        on_failure.pop_all()
    return client


def _admin(settings: Settings) -> KafkaAdminClient:
    """The first contact. kafka-python raises a timeout whatever went wrong, and logs the cause."""
    causes: list[object] = []

    def note(record: logging.LogRecord) -> bool:
        causes.extend(record.args or ())
        return True

    logger = logging.getLogger("kafka.net.manager")
    logger.addFilter(note)
    try:
        return _connect(KafkaAdminClient, settings)
    except errors.KafkaTimeoutError:
        fixes = FIXES | (SASL_FIXES if "SASL" in settings.kafka_security_protocol else {})
        for sign, names in fixes.items():
            if any(sign in str(cause) for cause in causes):
                where = f"Kafka at {settings.kafka_bootstrap_servers}"
                raise SetupError(f"cannot use {where} ({sign}): correct {names}") from None
        raise
    finally:
        logger.removeFilter(note)


def ensure_topics(settings: Settings, *topics: str) -> None:
    """Creates those that are missing, where Kafka allows it."""
    with reaching(settings), _admin(settings) as admin:
        for topic in sorted(set(topics) - set(admin.list_topics())):
            spec: dict[str, Any] = {"num_partitions": settings.topic_partitions}
            if topic == settings.videos_topic:
                spec["configs"] = {"max.message.bytes": str(settings.max_record_bytes)}
            try:
                with suppress(errors.TopicAlreadyExistsError):
                    admin.create_topics({topic: spec})
            except (errors.AuthorizationError, errors.PolicyViolationError) as error:
                raise SetupError(f"create the topic {topic}: facesift may not ({error})") from None
            admin.wait_for_topics([topic], timeout_ms=60_000)


def consumer(settings: Settings, **extra: Any) -> KafkaConsumer:
    tolerate_header_names()
    return _connect(
        KafkaConsumer,
        settings,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        allow_auto_create_topics=False,
        # Other requests queue behind a waiting fetch.
        fetch_max_wait_ms=100,
        metrics_enabled=False,
        **extra,
    )


@contextmanager
def reading(settings: Settings, topic: str) -> Iterator[tuple[Any, dict[TopicPartition, int]]]:
    """A consumer of the whole topic, in no group, and the offsets at which the topic now ends."""
    with reaching(settings), consumer(settings) as source:
        partitions = [TopicPartition(topic, one) for one in source.partitions_for_topic(topic)]
        source.assign(partitions)
        yield source, source.end_offsets(partitions, CONNECT_TIMEOUT_MS)


def up_to(source: Any, ends: dict[TopicPartition, int]) -> Iterator[Any]:
    """The consumer's records, until it has reached those offsets."""
    while any((source.position(one, CONNECT_TIMEOUT_MS) or 0) < end for one, end in ends.items()):
        batches = source.poll(200)
        if not batches:
            source.end_offsets(list(ends), CONNECT_TIMEOUT_MS)  # Raises if Kafka has gone.
        for batch in batches.values():
            yield from batch


class Producer:
    """Thread-safe. `send` returns only once every replica has the record."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        with reaching(settings):
            self.kafka = _connect(
                KafkaProducer,
                settings,
                acks="all",
                # An idempotent producer fails for good at its first refusal, with every record in
                # flight. Repeats are harmless here, and no key has two records in flight.
                enable_idempotence=False,
                # One record a batch, so that a refusal for size concerns that record alone.
                batch_size=1,
                max_request_size=settings.max_record_bytes,
                allow_auto_create_topics=False,
                max_block_ms=CONNECT_TIMEOUT_MS,
                request_timeout_ms=15_000,
                delivery_timeout_ms=30_000,
                metrics_enabled=False,
            )

    def send(self, topic: str, key: bytes | None, value: bytes, headers: Iterable = ()) -> None:
        with reaching(self._settings):
            try:
                self.kafka.send(topic, value, key, list(headers)).get(timeout=60)
            except (errors.MessageSizeTooLargeError, errors.RecordListTooLargeError):
                raise TooLargeError(f"{topic} refuses a record of {len(value)} bytes") from None

    def close(self) -> None:
        with suppress(errors.KafkaError):
            self.kafka.close(timeout=1)
