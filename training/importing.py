"""Turns an Xception checkpoint of the CORE repository or of DeepfakeBench into a bundle."""

from pathlib import Path

from torch import Tensor

from facesift.models.backbones.checkpoint import load_all, read_checkpoint
from facesift.models.bundle import MANIFEST, Bundle, save_bundle
from facesift.models.network import Network
from facesift.schemas.manifest import Architecture, Crop, Manifest, Provenance
from facesift.training.errors import TrainingError

CORE_CROP = Crop(size=299, scale=1.3)
# DeepfakeBench aligns dlib's points 37, 44, 30, 49 and 55, which lie on the eyelids and the lips.
# This is where that alignment puts the eye centres, nose and mouth corners of dlib's mean face.
DEEPFAKEBENCH_CROP = Crop(
    size=256,
    template=((0.379, 0.489), (0.61, 0.477), (0.499, 0.62), (0.403, 0.74), (0.611, 0.729)),
)
HEADS = ("fc.", "last_linear.1.", "last_linear.")


def _as_timm(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    renamed = {}
    for name, tensor in weights.items():
        name = name.removeprefix("backbone.")
        if head := next((head for head in HEADS if name.startswith(head)), None):
            name = "fc." + name.removeprefix(head)
        # DeepfakeBench builds this layer for other detectors, and never calls it in these two.
        if not name.startswith("adjust_channel."):
            renamed[name] = tensor
    return renamed


def _timm_name(name: str) -> str:
    """`encoder.stages.0.conv1.weight` is timm's `conv1.weight`."""
    return name.replace("classifier.", "fc.") if "classifier." in name else name.split(".", 3)[3]


def import_checkpoint(file: Path, out: Path, name: str, licence: str) -> Bundle:
    """The layout, and with it the crop, is told from the tensors' names."""
    if (out / MANIFEST).exists():
        raise TrainingError(f"{out} already holds a bundle; choose another --out")
    try:
        stored = read_checkpoint(file)
    except ValueError as error:
        raise TrainingError(str(error)) from error
    benchmark = any(key.startswith("backbone.") for key in stored)
    weights = _as_timm(stored)
    if "fc.weight" in weights and len(weights["fc.weight"]) != 2:
        raise TrainingError(
            f"{file} has {len(weights['fc.weight'])} classes, so it is no forgery detector; "
            "to train from it, pass it to `fit` as --pretrained"
        )

    crop = DEEPFAKEBENCH_CROP if benchmark else CORE_CROP
    network = Network(Architecture(backbone="xception", crop=crop, core=True))
    assert network.core is not None
    ours = {_timm_name(key): key for key in network.core.state_dict()}
    if unknown := sorted(weights.keys() - ours.keys()):
        raise TrainingError(f"{file} is not CORE or a plain Xception: it also holds {unknown[0]}")
    try:
        load_all(network.core, {ours[key]: tensor for key, tensor in weights.items()}, file)
    except ValueError as error:
        raise TrainingError(str(error)) from error

    origin = f"{file.name}, in the layout of {'DeepfakeBench' if benchmark else 'CORE'}"
    provenance = Provenance(source="import", data=origin, licence=licence)
    manifest = Manifest(name=name, architecture=network.architecture, provenance=provenance)
    return save_bundle(out, manifest, network)
