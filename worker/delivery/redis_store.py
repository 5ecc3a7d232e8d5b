"""The state store on Redis. Every command touches one key, so it works on a cluster too."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisClusterException
from redis.retry import Retry

from facesift.worker.delivery.store import ConflictError, revision
from facesift.worker.errors import OutageError, SetupError
from facesift.worker.settings import Settings

SAVE = """
local held = redis.call('HGET', KEYS[1], 'revision') or ''
if held ~= ARGV[1] and held ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], 'revision', ARGV[2], 'data', ARGV[3])
return redis.call('EXPIRE', KEYS[1], ARGV[4])
"""
ADD = "redis.call('SADD', KEYS[1], ARGV[1]) return redis.call('EXPIRE', KEYS[1], ARGV[2])"


class RedisStore:
    def __init__(self, settings: Settings) -> None:
        url = settings.redis_url.get_secret_value()
        self._address = urlsplit(url).netloc.rpartition("@")[2]
        self._prefix = f"facesift:{settings.namespace}:"
        client: Any = redis.RedisCluster if settings.redis_cluster else redis.Redis
        try:
            self._redis = client.from_url(
                url,
                socket_timeout=5,
                socket_connect_timeout=5,
                socket_keepalive=True,
                max_connections=4096,
                # Enough to replace a connection that was reset while idle; the caller waits longer.
                retry=Retry(NoBackoff(), 1),
            )
            if not settings.redis_cluster and self._mode() == b"cluster":
                raise SetupError(f"{self._address} is a cluster: set FACESIFT_REDIS_CLUSTER=true")
        except AuthenticationError:
            raise SetupError(
                f"Redis at {self._address} refused the password: correct it in FACESIFT_REDIS_URL"
            ) from None
        except (redis.RedisError, RedisClusterException, ValueError, TypeError) as error:
            raise SetupError(
                f"cannot use Redis at {self._address} ({error}): start it (`make stack`), or "
                "correct FACESIFT_REDIS_URL"
            ) from None

    def load(self, key: str) -> bytes | None:
        with self._reaching():
            data: bytes | None = self._redis.hget(self._prefix + key, "data")
        return data

    def save(self, key: str, data: bytes, *, replacing: bytes | None, ttl_s: int) -> None:
        arguments = (revision(replacing), revision(data), data, ttl_s)
        with self._reaching():
            saved = self._redis.eval(SAVE, 1, self._prefix + key, *arguments)
        if not saved:
            raise ConflictError(key)

    def add(self, name: str, member: str, *, ttl_s: int) -> None:
        with self._reaching():
            self._redis.eval(ADD, 1, self._prefix + name, member, ttl_s)

    def remove(self, name: str, *members: str) -> None:
        with self._reaching():
            self._redis.srem(self._prefix + name, *members)

    def members(self, name: str) -> set[str]:
        with self._reaching():
            return {member.decode() for member in self._redis.smembers(self._prefix + name)}

    def _mode(self) -> bytes:
        """From HELLO, which unlike INFO is open to every user."""
        mode: bytes = self._redis.execute_command("HELLO", 3)[b"mode"]
        return mode

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, RedisClusterException) as error:
            raise OutageError(f"Redis at {self._address} is unavailable: {error}") from None
