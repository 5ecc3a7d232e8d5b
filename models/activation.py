"""CORE's class activation map as a module of its own, which a runtime can compile."""

from torch import Tensor, nn

from facesift.models.network import Network


class ActivationMap(nn.Module):
    """Faces [N, size, size, 3] to the fake logit of each place in them, [N, height, width]."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, faces: Tensor) -> Tensor:
        return self.network.activation_map(faces)
