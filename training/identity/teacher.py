"""Reads dlib's public-domain face recogniser into PyTorch, without dlib."""

import hashlib
import math
import re
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from facesift.models.identity_net import FaceResNet
from facesift.training.errors import TrainingError

FILE_NAME = "dlib_face_recognition_resnet_model_v1.dat"
SHA256 = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"

# dlib writes an integer as a count of bytes and then those bytes, and a tensor as a version,
# four sizes and its float32 values. This finds the tensor of each layer that has one.
_LAYER = re.compile(
    rb"(?:\x05con_4|\x07affine_|\x04fc_2\x01\x80\x02\x00\x01)\x01\x02"
    + 4 * rb"(\x01.|\x02..|\x03...)",
    re.DOTALL,
)


def load_teacher(path: Path) -> FaceResNet:
    """The network in dlib's file. Only that exact file is accepted."""
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != SHA256:
        raise TrainingError(f"{path} is not dlib's {FILE_NAME}")
    *tensors, head = (_tensor(data, match) for match in _LAYER.finditer(data))
    network = FaceResNet().requires_grad_(False)
    convolutions = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
    for layer, values, affine in zip(convolutions, tensors[::2], tensors[1::2], strict=True):
        weight, bias = values.split(layer.weight.numel())
        scale, shift = affine.chunk(2)
        weight = weight.view_as(layer.weight) * scale.view(-1, 1, 1, 1)
        layer.load_state_dict({"weight": weight, "bias": bias * scale + shift})
    network.head.weight.copy_(head.view(network.head.in_features, -1).T)
    network.head.bias.zero_()
    return network


def _tensor(data: bytes, header: re.Match[bytes]) -> Tensor:
    count = math.prod(int.from_bytes(size[1:], "little") for size in header.groups())
    return torch.tensor(np.frombuffer(data, "<f4", count, header.end()))
