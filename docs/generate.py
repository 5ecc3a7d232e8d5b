"""Writes the JSON Schemas and settings.md from the code: `make generate`. A test compares them."""

import json
from enum import Enum
from pathlib import Path

from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo

from facesift.schemas.dead_letter import DeadLetter
from facesift.schemas.job import Job
from facesift.schemas.manifest import Manifest
from facesift.schemas.verdict import Verdict
from facesift.worker.settings.evidence import EvidenceSettings
from facesift.worker.settings.inputs import InputSettings
from facesift.worker.settings.pipeline import PipelineSettings
from facesift.worker.settings.services import ServiceSettings

DOCS = Path(__file__).parent
TOPICS: dict[str, type[BaseModel]] = {
    "Model and pipeline": PipelineSettings,
    "Inputs": InputSettings,
    "Kafka, Redis and the worker": ServiceSettings,
    "Evidence": EvidenceSettings,
}
HEAD = """\
# Settings

<!-- Written by `make generate` from worker/settings/. -->

Each setting is an environment variable, or a line of a UTF-8 `.env` file in the working folder.
The environment wins, and an empty value is the same as none. A wrong value stops the command with
one line that names it, and exit status 2.

```ini
FACESIFT_KAFKA_BOOTSTRAP_SERVERS=kafka-1:9092,kafka-2:9092
FACESIFT_ALLOWED_PATHS=/srv/uploads
```
"""


def default(field: FieldInfo) -> str:
    value = field.default
    if field.default_factory or value is None or value in ((), [], {}):
        return ""
    if isinstance(value, SecretStr):
        value = value.get_secret_value()
    return f"`{value if isinstance(value, str | Enum | Path) else json.dumps(value)}`"


def settings_page() -> str:
    page = HEAD
    for title, topic in TOPICS.items():
        page += f"\n## {title}\n\n| Variable | Default | Meaning |\n|---|---|---|\n"
        for name, field in topic.model_fields.items():
            page += f"| `FACESIFT_{name.upper()}` | {default(field)} | {field.description} |\n"
    return page


def generated() -> dict[Path, str]:
    schemas = {
        "job": Job.model_json_schema(),
        "manifest": Manifest.model_json_schema(),
        "verdict": Verdict.model_json_schema(mode="serialization"),
        "dead-letter": DeadLetter.model_json_schema(mode="serialization"),
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        DOCS / "schemas" / f"{name}.json": json.dumps(dialect | schema, indent=2) + "\n"
        for name, schema in schemas.items()
    } | {DOCS / "settings.md": settings_page()}


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
