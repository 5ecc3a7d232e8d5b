"""CD-Net's two stages: everything but the IDM first, and then all of it."""

from typing import Any

from facesift.models.idm import Idm
from facesift.models.network import Network


def two_stages(network: Network, idm_from_step: int) -> list[dict[str, Any]]:
    """Parameter groups in which the IDM's biases, if there are any, start late."""
    head = network.cdnet.head if network.cdnet else None
    later = list(head.bias.parameters()) if isinstance(head, Idm) else []
    waiting = set(map(id, later))
    first = [p for p in network.parameters() if p.requires_grad and id(p) not in waiting]
    return [{"params": first}, *([{"params": later, "from_step": idm_from_step}] if later else [])]
