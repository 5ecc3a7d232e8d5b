"""Where videos come from, and where evidence goes: files, HTTP(S) and S3."""

from facesift.worker.sources.access import fetch, put
from facesift.worker.sources.redact import redact

__all__ = ["fetch", "put", "redact"]
