"""Settings of Kafka, Redis and the worker's own behaviour."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, FilePath, SecretStr, field_validator, model_validator

Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,240}$")]
ADDRESS = r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?"
VERDICTS_TOPIC = "facesift.verdicts"


class ServiceSettings(BaseModel):
    kafka_bootstrap_servers: str = Field(
        "127.0.0.1:9092",
        description="Brokers as `host:port`, comma-separated.",
    )
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="`PLAINTEXT`, `SSL`, `SASL_PLAINTEXT` or `SASL_SSL`."
    )
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`."
    )
    kafka_username: str | None = Field(None, description="The SASL user.")
    kafka_password: SecretStr | None = Field(None, description="The SASL password.")
    kafka_ca_file: FilePath | None = Field(
        None, description="PEM authorities that sign the brokers. Unset: the system's."
    )
    kafka_cert_file: FilePath | None = Field(None, description="PEM certificate for mutual TLS.")
    kafka_key_file: FilePath | None = Field(None, description="That certificate's PEM key.")
    kafka_group: str = Field(
        "facesift", min_length=1, description="The consumer group. Each has its own Redis state."
    )
    kafka_session_s: float = Field(
        20, ge=1, description="How long a silent worker keeps its partitions."
    )
    videos_topic: Topic = Field("facesift.videos", description="Where jobs are read.")
    verdicts_topic: Topic = Field(VERDICTS_TOPIC, description="Where verdicts are written.")
    dead_topic: Topic | None = Field(
        None,
        description="Where dead letters are written. Unset: `facesift.dead`, or beside any other "
        "verdicts topic, that topic's name and `.dead`.",
    )
    topic_partitions: int = Field(
        12, ge=1, description="Partitions of a topic that facesift creates: the most workers."
    )
    max_record_bytes: int = Field(
        2**24, ge=2**20, description="Largest record submitted, and taken by a created jobs topic."
    )

    redis_url: SecretStr = Field(
        SecretStr("redis://127.0.0.1:6379"),
        description="`redis://[user:password@]host:port[/db]`, or `rediss://` for TLS, with "
        "`?ssl_ca_certs=FILE` for a private authority.",
    )
    redis_cluster: bool = Field(False, description="True if that server is a node of a cluster.")
    state_ttl_s: int = Field(
        3600, ge=1, description="How long an unfinished video's crops and embeddings are kept."
    )
    verdict_ttl_s: int = Field(
        86400, ge=1, description="How long a final verdict is kept, so that a repeat is identical."
    )

    concurrency: int | None = Field(
        None, ge=2, description="Jobs examined at once. Unset: two for each core, and at least 4."
    )
    max_queued_jobs: int = Field(1000, ge=1, description="Jobs held before reading pauses.")
    max_queued_bytes: int = Field(2**28, ge=1, description="Record bytes held, likewise.")
    stream_timeout_s: float = Field(
        60, gt=0, description="Silence after which a stream gets its final verdict."
    )
    max_crashes: int = Field(
        5, ge=3, description="Workers that may die on one job before it gets an `error` verdict."
    )
    drain_s: float = Field(25, ge=0, description="How long running jobs get after SIGTERM.")
    http_host: str = Field("127.0.0.1", description="The address of metrics and health checks.")
    http_port: int | None = Field(
        None, ge=0, le=65535, description="Their port. Unset: 9464, or a free one if that is taken."
    )
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = Field(
        "INFO", description="`DEBUG`, `INFO`, `WARNING` or `ERROR`."
    )

    @property
    def dead_letters_topic(self) -> str:
        """Follows the verdicts topic, so that a shadow pool never writes to the live pool's."""
        shadow = self.verdicts_topic != VERDICTS_TOPIC
        return self.dead_topic or (f"{self.verdicts_topic}.dead" if shadow else "facesift.dead")

    @property
    def namespace(self) -> str:
        """What sets this pool's state and verdict ids apart from any other pool's."""
        return f"{self.kafka_group}:{self.videos_topic}"

    @field_validator("kafka_bootstrap_servers")
    @classmethod
    def _are_addresses(cls, servers: str) -> str:
        if not all(re.fullmatch(ADDRESS, server.strip()) for server in servers.split(",")):
            raise ValueError("write it as host:9092, with commas between brokers")
        return servers

    @field_validator("redis_url")
    @classmethod
    def _is_a_redis_url(cls, url: SecretStr) -> SecretStr:
        try:
            parts = urlsplit(url.get_secret_value())
            if parts.scheme in ("redis", "rediss", "unix") and parts.port != 0:
                return url
        except ValueError:
            pass  # Its message could quote a part of the password.
        raise ValueError("write it as redis://host:6379, with any password percent-encoded")

    @model_validator(mode="after")
    def _services_agree(self) -> Self:
        if len({self.videos_topic, self.verdicts_topic, self.dead_letters_topic}) < 3:
            raise ValueError("FACESIFT_VIDEOS_TOPIC, _VERDICTS_TOPIC and _DEAD_TOPIC must differ")
        login = ("SASL" in self.kafka_security_protocol, self.kafka_username, self.kafka_password)
        if any(login) and not all(login):
            raise ValueError(
                "set FACESIFT_KAFKA_USERNAME, FACESIFT_KAFKA_PASSWORD and "
                "FACESIFT_KAFKA_SECURITY_PROTOCOL=SASL_SSL together"
            )
        if (
            self.kafka_ca_file or self.kafka_cert_file
        ) and "SSL" not in self.kafka_security_protocol:
            raise ValueError("certificates need FACESIFT_KAFKA_SECURITY_PROTOCOL=SSL or SASL_SSL")
        if self.stream_timeout_s >= self.state_ttl_s:
            raise ValueError("set FACESIFT_STATE_TTL_S above FACESIFT_STREAM_TIMEOUT_S")
        return self
