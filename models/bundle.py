"""A model bundle: a folder with `manifest.json` and `weights.safetensors`.

Opening one imports no torch, so that a cached engine can start without it.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import ValidationError

from facesift.models.files import drafted
from facesift.schemas.manifest import Manifest

if TYPE_CHECKING:
    from facesift.models.network import Network

DEFAULT = Path(__file__).parent / "default"
MANIFEST = "manifest.json"
WEIGHTS = "weights.safetensors"


class BundleError(Exception):
    """A bundle cannot be used. The message is one line that names it and the cause."""


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    weights_hash: str
    """Covers the weights and the architecture: all that a compiled engine depends on."""

    @classmethod
    def open(cls, path: Path | None = None) -> Self:
        """Reads the bundle at `path`, or the default one."""
        path = path or DEFAULT
        try:
            manifest = Manifest.model_validate(json.loads((path / MANIFEST).read_bytes()))
            with (path / WEIGHTS).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        except OSError as error:
            raise BundleError(f"{path} is not a model bundle: {error}") from error
        except ValidationError as error:
            first = error.errors()[0]
            field = ".".join(map(str, first["loc"]))
            cause = "needs a newer facesift" if field == "format_version" else first["msg"]
            raise BundleError(f"{path / MANIFEST}: {field}: {cause}") from error
        except ValueError as error:
            raise BundleError(f"{path / MANIFEST} is not JSON: {error}") from error
        if manifest.provenance.source == "fit" and manifest.provenance.steps == 0:
            raise BundleError(f"{path} has never been trained: run `facesift-train fit`")
        digest.update(manifest.architecture.model_dump_json().encode())
        return cls(path, manifest, digest.hexdigest()[:16])

    @property
    def hash(self) -> str:
        """Covers all that a score depends on: the weights and their calibration."""
        text = self.weights_hash + self.manifest.calibration.model_dump_json()
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    def network(self) -> "Network":
        """The detectors with their weights, in evaluation mode."""
        from safetensors import SafetensorError

        from facesift.models.network import Network
        from facesift.models.weights import load_weights

        try:
            network = Network(self.manifest.architecture)
            network.load_state_dict(load_weights(self.path / WEIGHTS))
        except (SafetensorError, RuntimeError, ValueError) as error:
            cause = " ".join(str(error).split())[:300]
            raise BundleError(f"{self.path} cannot be loaded: {cause}") from error
        return network.eval()


def save_manifest(folder: Path, manifest: Manifest) -> None:
    with drafted(folder / MANIFEST) as draft:
        draft.write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def save_bundle(
    folder: Path, manifest: Manifest, network: "Network", compact: bool = False
) -> Bundle:
    """Writes a bundle, each file atomically. `compact` stores the large tensors as int8."""
    from facesift.models.weights import save_weights

    folder.mkdir(parents=True, exist_ok=True)
    with drafted(folder / WEIGHTS) as draft:
        save_weights(draft, network.state_dict(), compact)
    save_manifest(folder, manifest)
    return Bundle.open(folder)
