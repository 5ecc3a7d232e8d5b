"""Objects in the allowed buckets."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from facesift.worker.errors import JobError, OutageError
from facesift.worker.settings.inputs import InputSettings
from facesift.worker.sources.redact import redact
from facesift.worker.sources.retry import BUSY_STATUSES, PassingError

# These fail every job alike, so no job is to blame.
_CREDENTIAL_CODES = {
    "ExpiredToken",
    "InvalidAccessKeyId",
    "InvalidToken",
    "RequestTimeTooSkewed",
    "SignatureDoesNotMatch",
}
_CODES = {403: "access_denied", 404: "not_found"}

# Below this level it logs each request's signature and session token.
logging.getLogger("botocore").setLevel(logging.WARNING)


@contextmanager
def get(uri: str, settings: InputSettings) -> Iterator[tuple[int, Iterator[bytes]]]:
    bucket, key = _split(uri)
    if bucket not in settings.allowed_buckets:
        raise JobError("not_allowed", "The bucket is not in FACESIFT_ALLOWED_BUCKETS.")
    # Some servers and proxies resolve ".." in a key, which would reach another bucket.
    if not key or ".." in key.replace("\\", "/").split("/"):
        raise JobError("bad_uri", "An object's uri is s3://bucket/key, with no '..' in the key.")

    def answers() -> bool:
        try:
            _client(settings).head_bucket(Bucket=bucket)
        except exceptions.ClientError as error:
            return _status(error) < 500
        except exceptions.BotoCoreError:
            return False
        return True

    try:
        response = _client(settings).get_object(Bucket=bucket, Key=key)
        with closing(response["Body"]) as body:
            yield response.get("ContentLength", 0), body.iter_chunks(2**20)
    except (exceptions.ParamValidationError, UnicodeError):
        raise JobError("bad_uri", "The uri does not name a valid bucket and key.") from None
    except exceptions.ClientError as error:
        status, code = _status(error), error.response["Error"].get("Code")
        message = f"S3 answered {code} for bucket {bucket}"
        if code in _CREDENTIAL_CODES:
            raise OutageError(f"{message}. Check the worker's AWS credentials.") from None
        if status >= 500 or status == 429 or code == "RequestTimeout":
            raise PassingError(message, "s3", answers, busy=status in BUSY_STATUSES) from None
        raise JobError(_CODES.get(status, "fetch_failed"), f"{message}.") from None
    except exceptions.NoCredentialsError:
        _connect.cache_clear()  # A client looks for credentials only once.
        raise OutageError(
            "There are no S3 credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or give the worker a role."
        ) from None
    except exceptions.BotoCoreError as error:
        raise PassingError(f"S3 failed: {redact(str(error))}", "s3", answers) from None


def put(uri: str, data: bytes, content_type: str, settings: InputSettings) -> None:
    bucket, key = _split(uri)
    try:
        _client(settings).put_object(Bucket=bucket, Key=key, Body=data, ContentType=content_type)
    except (exceptions.ClientError, exceptions.BotoCoreError) as error:
        _connect.cache_clear()
        raise OutageError(f"Cannot write to bucket {bucket}: {redact(str(error))}") from None


def _split(uri: str) -> tuple[str, str]:
    """As in the AWS command line, the key is taken as it stands, with no percent-decoding."""
    bucket, _, key = uri[len("s3://") :].partition("/")
    return bucket, key


def _status(error: exceptions.ClientError) -> int:
    return error.response["ResponseMetadata"]["HTTPStatusCode"]


def _client(settings: InputSettings) -> Any:
    return _connect(settings.s3_endpoint_url, settings.fetch_stall_s)


@cache
def _connect(endpoint_url: str | None, stall_s: float) -> Any:
    config = Config(
        connect_timeout=stall_s,
        read_timeout=stall_s,
        retries={"total_max_attempts": 1},
        max_pool_connections=64,
    )
    return boto3.Session().client("s3", endpoint_url=endpoint_url, config=config)
