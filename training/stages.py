"""CD-Net's two stages: everything but the IDM first, and then all of it."""

from typing import Any

from pydantic import Field

from facesift.models.idm import Idm
from facesift.models.network import Network
from facesift.training.recipe import Recipe


class Staged(Recipe):
    """A recipe that may train CD-Net."""

    first_stage: float = Field(
        0.5, ge=0, lt=1, description="The share of the steps for which CD-Net's IDM stays frozen."
    )

    def stages(self, network: Network) -> list[dict[str, Any]]:
        """Parameter groups in which the IDM's biases, if there are any, start late."""
        assert self.steps is not None
        head = network.cdnet.head if network.cdnet else None
        later = list(head.bias.parameters()) if isinstance(head, Idm) else []
        waiting = set(map(id, later))
        first = [p for p in network.parameters() if p.requires_grad and id(p) not in waiting]
        second = {"params": later, "from_step": int(self.first_stage * self.steps)}
        return [{"params": first}, second] if later else [{"params": first}]
