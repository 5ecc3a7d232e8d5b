"""A run's folder: the bundle, and beside it the checkpoint from which the run resumes."""

import hashlib
import logging
from collections import Counter
from pathlib import Path

import torch

from facesift.models.bundle import MANIFEST, Bundle, save_bundle
from facesift.models.files import drafted
from facesift.models.network import Network
from facesift.schemas.manifest import Manifest, Provenance
from facesift.training import distributed
from facesift.training.errors import TrainingError
from facesift.training.prepared import FAKE, Track
from facesift.training.recipe import Recipe
from facesift.training.trainer import Trainer

log = logging.getLogger(__name__)

CHECKPOINT = "checkpoint.pt"
FORMAT_VERSION = 1
MAY_CHANGE = {
    *("steps", "epochs", "patience", "workers", "checkpoint_every", "validate_every", "precision"),
    *("name", "version", "licence", "compact"),
}
"""The fields in which a resumed run may differ from the one that it continues."""


def describe(tracks: list[Track]) -> str:
    """The data in a few words, for the bundle's provenance."""
    counts: Counter[str] = Counter()
    for track in tracks:
        label = "fake" if track.label == FAKE else "real"
        counts[f"{label} faces of {track.set}"] += len(track.faces)
    return "; ".join(f"{count} {kind}" for kind, count in counts.most_common(20))


def inherit(network: Network, parent: Bundle) -> None:
    """Copies the parent's weights. Any that it lacks, or has in another shape, start fresh."""
    own = network.state_dict()
    shared = {
        name: tensor
        for name, tensor in parent.network().state_dict().items()
        if name in own and tensor.shape == own[name].shape
    }
    backbones = parent.manifest.architecture.backbone, network.architecture.backbone
    if not shared or backbones[0] != backbones[1]:
        raise TrainingError(
            f"{parent.path} has no layer in common with this recipe's network; "
            "the recipe `finetune` takes any bundle's architecture"
        )
    network.load_state_dict(shared, strict=False)
    log.info("%d of %d tensors start from %s", len(shared), len(own), parent.path)


class Run:
    def __init__(self, folder: Path, recipe: Recipe, tracks: list[Track]) -> None:
        self.folder, self.recipe, self.data = folder, recipe, describe(tracks)
        self.parent: Provenance | None = None
        faces = repr([(track.video, track.label, len(track.faces)) for track in tracks])
        self._identity = recipe.model_dump(mode="json", exclude=MAY_CHANGE) | {
            "training data": hashlib.sha256(faces.encode()).hexdigest()
        }
        self._resumes = (folder / CHECKPOINT).is_file()
        if (folder / MANIFEST).exists() and not any(folder.glob(f"{CHECKPOINT}*")):
            raise TrainingError(f"{folder} already holds a bundle; choose another --out")

    def first_network(self) -> Network:
        """The network as it is before the first step; `resume` replaces its weights."""
        recipe = self.recipe
        torch.manual_seed(recipe.seed)
        try:
            network = Network(recipe.architecture, not self._resumes and recipe.pretrained)
        except ValueError as error:
            raise TrainingError(str(error)) from error
        except OSError as error:
            raise TrainingError(
                f"cannot get the pretrained {recipe.architecture.backbone} weights ({error}); "
                "pass --pretrained FILE, or --no-pretrained"
            ) from error
        if not self._resumes and (parent := recipe.parent()):
            inherit(network, parent)
            self.parent = parent.manifest.provenance
        return network

    def resume(self, trainer: Trainer) -> None:
        """Takes the trainer to the last checkpoint, if there is one."""
        if not self._resumes:
            return
        stored = torch.load(self.folder / CHECKPOINT, map_location="cpu", weights_only=True)
        if (version := stored.get("format_version")) != FORMAT_VERSION:
            raise TrainingError(
                f"{self.folder / CHECKPOINT} has format version {version}, not {FORMAT_VERSION}; "
                "choose another --out, and pass --init to start from its bundle"
            )
        if changed := [k for k, v in self._identity.items() if stored["identity"].get(k) != v]:
            raise TrainingError(
                f"{self.folder} holds a run with another {', '.join(changed)}; "
                "choose another --out, and pass --init to start from its bundle"
            )
        trainer.load_state_dict(stored["trainer"])
        self.parent = stored["parent"] and Provenance.model_validate(stored["parent"])
        log.info("resuming from step %d", trainer.position.step)

    def save(self, trainer: Trainer, bundle: bool) -> None:
        """Writes the checkpoint, and with `bundle` the present weights as the bundle too."""
        if distributed.rank() != 0:
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        stored = {
            "format_version": FORMAT_VERSION,
            "identity": self._identity,
            "parent": self.parent and self.parent.model_dump(mode="json"),
            "trainer": trainer.state_dict(),
        }
        # The checkpoint counts last: a run killed in between repeats the steps and the bundle.
        with drafted(self.folder / CHECKPOINT) as draft:
            torch.save(stored, draft)
            if bundle:
                manifest = self._manifest(trainer.position.step)
                save_bundle(self.folder, manifest, trainer.network, self.recipe.compact)

    def _manifest(self, step: int) -> Manifest:
        recipe, parent = self.recipe, self.parent
        # A bundle is passed on, so it names the files that it came from, but not where they lay.
        fields = {k: v.name if isinstance(v, Path) else v for k, v in recipe.model_dump().items()}
        provenance = Provenance(
            source="fit",
            steps=step + (parent.steps if parent else 0),
            recipe=fields,
            data=self.data,
            licence=recipe.licence,
            parent=parent,
        )
        return Manifest(
            format_version=2 if recipe.architecture.motion else 1,
            name=recipe.name,
            version=recipe.version,
            architecture=recipe.architecture,
            provenance=provenance,
        )
