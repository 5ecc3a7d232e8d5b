"""`facesift worker`."""

import logging
import signal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facesift.worker.settings import Settings


def worker() -> None:
    """Consume jobs from Kafka and publish verdicts, until SIGTERM or Ctrl-C."""
    from facesift.worker.cli.failures import load_settings, one_line_failures

    with one_line_failures():
        run(load_settings())


def run(settings: "Settings") -> None:
    from facesift.worker import health, logs, metrics
    from facesift.worker.delivery.broker import ensure_topics
    from facesift.worker.delivery.redis_store import RedisStore
    from facesift.worker.delivery.service import Service
    from facesift.worker.pipeline import Pipeline

    log = logging.getLogger(__name__)
    logs.configure(settings.log_level)
    store = RedisStore(settings)
    topics = settings.videos_topic, settings.verdicts_topic, settings.dead_letters_topic
    ensure_topics(settings, *topics)
    status = health.Health()
    server = health.serve(status, settings)

    # Before joining the group: a worker whose engines fail their check must take no partition.
    pipeline = Pipeline(settings)
    pipeline.load()
    metrics.watch(pipeline)

    service = Service(settings, pipeline, store, status)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: service.stop())
    facts = {"model": pipeline.model_info.model_dump(), "http_port": server.server_port}
    log.info("started", extra={"facts": facts | {"group": settings.kafka_group}})
    service.run()
    log.info("stopped")
