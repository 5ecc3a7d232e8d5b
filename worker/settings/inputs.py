"""Settings of where a job may read from, and of how much it may ask for."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from pydantic_settings import NoDecode


def _split(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _check_host(host: str) -> str:
    if "/" in host:
        raise ValueError("give a host's name alone, without a scheme or a path")
    return host


_Commas = BeforeValidator(_split)
_Host = Annotated[str, AfterValidator(_check_host)]
_Bucket = Annotated[str, AfterValidator(lambda name: name.removeprefix("s3://").rstrip("/"))]


class InputSettings(BaseModel):
    allowed_paths: Annotated[list[Path], NoDecode, _Commas] = Field(
        [], description="Folders that a `file://` job may read from, comma-separated."
    )
    allowed_hosts: Annotated[list[_Host], NoDecode, _Commas] = Field(
        [],
        description="Hosts that an `http(s)://` job may read from, comma-separated: "
        "`cdn.example.com`, `*.example.com`, or `store:9000` for one port alone.",
    )
    allowed_buckets: Annotated[list[_Bucket], NoDecode, _Commas] = Field(
        [], description="Buckets that an `s3://` job may read from, comma-separated."
    )
    s3_endpoint_url: str | None = Field(
        None,
        pattern=r"^https?://\S+$",
        description="An S3 server other than AWS. Credentials come from boto3's usual places.",
    )
    fetch_attempts: int = Field(5, ge=2, description="Tries of a download that fails in passing.")
    fetch_backoff_s: float = Field(
        1, ge=0, description="The wait after the first failed try; it doubles after each."
    )
    fetch_stall_s: float = Field(30, gt=0, description="How long a server may stay silent.")
    max_fetch_s: float = Field(3600, gt=0, description="How long one download may take.")
    max_outage_s: float = Field(
        3600,
        ge=0,
        description="How long jobs wait for one HTTP host among several sources, or for one "
        "object that its server calls busy, before they become dead letters.",
    )
    max_bytes: int = Field(64 * 2**30, gt=0, description="The largest file.")
    max_pixels: int = Field(8192 * 8192, gt=0, description="The largest frame or still picture.")
    max_duration_s: float = Field(4 * 3600, gt=0, description="The longest file.")
    max_decode_s: float = Field(
        4 * 3600, gt=0, description="How long one file may keep the pipeline waiting for frames."
    )
    decode_stall_s: float = Field(
        60, gt=0, description="A decoder that makes no progress for this long is killed."
    )
    decode_threads: int = Field(
        0, ge=0, description="Threads for each video's decoder. 0: one for each core, up to four."
    )
    nvdec: bool = Field(
        False, description="Decode large files on an NVIDIA GPU: slower, but it spares the cores."
    )
