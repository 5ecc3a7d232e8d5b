"""Mends kafka-python 3.0, where one header name that is not UTF-8 stops the consumer for good.

Brokers accept such a record. The mend touches only records that could not be read at all.
"""

from typing import Any

from kafka.record.default_records import DefaultRecordBatch

_read_strictly = DefaultRecordBatch._read_msg


class _LenientBytes(bytes):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _LenientBytes(item) if isinstance(item, bytes) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


def _read(batch: Any) -> Any:
    try:
        return _read_strictly(batch)
    except UnicodeDecodeError:
        batch._buffer = _LenientBytes(batch._buffer)
        return _read_strictly(batch)


def tolerate_header_names() -> None:
    DefaultRecordBatch._read_msg = _read
