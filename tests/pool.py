"""A pool of real workers on topics and a consumer group of its own."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
from kafka import KafkaAdminClient

from deploy.stack import Kafka, Redis, free_port
from facesift.worker.client import Client
from facesift.worker.delivery import broker
from facesift.worker.settings import Settings

ROOT = Path(__file__).parents[1]
FACESIFT = str(Path(sys.executable).with_name("facesift"))
PATIENCE_S = 240
HTTP = httpx.Client(trust_env=False, timeout=30)


def eventually(look, timeout_s=PATIENCE_S):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + timeout_s
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return seen


@contextmanager
def own_stack():
    """Kafka, Redis and a scratch folder, outside pytest. A failure keeps the logs."""
    folder = Path(tempfile.mkdtemp(prefix="facesift-"))
    print(f"working in {folder}", flush=True)
    with (
        Kafka(folder / "kafka", free_port()) as kafka,
        Redis(folder / "redis", free_port()) as redis,
    ):
        yield kafka, redis, folder
    shutil.rmtree(folder)


class Worker:
    def __init__(self, command, environment, log):
        self.log = log
        with log.open("wb") as sink:
            self.process = subprocess.Popen(
                command, env=environment, cwd=log.parent, stdout=sink, stderr=sink
            )

    @property
    def alive(self):
        return self.process.poll() is None

    def lines(self, message):
        whole = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole if f'"message": "{message}' in line]

    @property
    def http_port(self):
        started = eventually(lambda: self.lines("started") or not self.alive)
        assert started is not True, self.log.read_text()
        return started[0]["http_port"]

    def get(self, path):
        return HTTP.get(f"http://127.0.0.1:{self.http_port}{path}")

    def ready(self):
        eventually(lambda: self.get("/readyz").is_success)
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) == 0, self.log.read_text()


class Pool:
    """`values` are settings by name. Workers may read the files in `folder`."""

    def __init__(self, kafka, redis, folder, **values):
        name = uuid.uuid4().hex[:8]
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.workers = folder, []
        self.values = {
            "kafka_bootstrap_servers": kafka.address,
            "redis_url": redis.url,
            "kafka_group": name,
            "videos_topic": f"{name}.videos",
            "verdicts_topic": f"{name}.verdicts",
            "topic_partitions": 2,
            "allowed_paths": str(folder),
            "http_port": 0,
            **values,
        }
        self.settings = Settings(_env_file=None, **self.values)
        self.client = Client(self.settings)

    def environment(self, **values):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("FACESIFT_")}
        own = {
            f"FACESIFT_{name.upper()}": json.dumps(value) if isinstance(value, dict) else str(value)
            for name, value in (self.values | values).items()
        }
        return inherited | own | {"PYTHONPATH": str(ROOT)}

    def start_worker(self, *, faulty=False, cores=None, **values):
        """`faulty` runs tests/delivery/faulty_worker.py. `cores` is taskset's list."""
        command = [FACESIFT, "worker"]
        if faulty:
            command = [sys.executable, "-m", "tests.delivery.faulty_worker"]
        if cores is not None:
            command = ["taskset", "-c", str(cores), *command]
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(Worker(command, self.environment(**values), log))
        return self.workers[-1]

    def run(self, *arguments, stdin=None, **values):
        """Runs the `facesift` command."""
        return subprocess.run(
            [FACESIFT, *map(str, arguments)],
            env=self.environment(**values),
            cwd=self.folder,
            stdin=stdin or subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )

    def verdicts(self, video_id):
        """Waits for the video's final verdict, and gives it with those before it."""
        found = []
        with self.client.verdicts(from_start=True, timeout_s=PATIENCE_S) as verdicts:
            for verdict in verdicts:
                if verdict.video_id == video_id:
                    found.append(verdict)
                    if verdict.final:
                        break
        return found

    def timed(self, jobs):
        """Seconds from submitting the first of the jobs to reading the last verdict."""
        with self.client.verdicts(timeout_s=3600) as verdicts:
            began = time.perf_counter()
            for job in jobs:
                self.client.submit(job)
            assert not any(next(verdicts).error for _ in jobs)
            return time.perf_counter() - began

    def records(self, topic):
        """All that the topic holds now, repeats included."""
        with broker.reading(self.settings, topic) as (consumer, ends):
            return list(broker.up_to(consumer, ends))

    def lag(self):
        """Records from the group's committed offsets to the ends of the jobs topic."""
        options = broker.options(self.settings)
        with broker.reaching(self.settings), KafkaAdminClient(**options) as admin:
            group = self.settings.kafka_group
            committed = admin.list_group_offsets(group)[group]
        with broker.reading(self.settings, self.settings.videos_topic) as (_, ends):
            done = {place: offset.offset for place, offset in committed.items()}
            return sum(end - done.get(place, 0) for place, end in ends.items())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
        self.client.close()
