"""The losses of the default model, for batches of `Pairs` and `Bursts`."""

from typing import Any

import torch
from timm.optim import Muon
from torch import Tensor, nn
from torch.nn import functional

from facesift.models.core import fake_logit
from facesift.models.motion_net import WIDTH
from facesift.models.network import Network
from facesift.training import losses
from facesift.training.recipe import Batch, Objective
from facesift.training.stages import Staged

TRACE_WEIGHT, PATCH_WEIGHT = 0.12, 0.15
REAL_WEIGHT, FAKE_WEIGHT = 1.5, 0.7
LAYER_DECAY = 0.85
"""Each block of the trunk learns at this share of the rate of the block after it."""


def cautious(logits: Tensor) -> Tensor:
    """A soft cross-entropy for [real, fake, real, ...], in which accusing a real face costs most.

    Many forgeries do not survive their upload. At equal costs, poor real footage pays for them.
    """
    accused = functional.softplus((1 + logits[::2]) / 2)
    missed = functional.softplus(-logits[1::2] / 2)
    return (REAL_WEIGHT * accused + FAKE_WEIGHT * missed).mean()


class CoreOnPairs(Objective):
    """Trains the trunk and CORE. A second head, used only here, says which patches were forged."""

    def __init__(
        self,
        network: Network,
        *,
        trunk_rate: float,
        second_views: float,
        alpha: float,
    ) -> None:
        super().__init__(network)
        assert network.trunk is not None and network.core is not None
        self.trunk, self.core = network.trunk, network.core
        self.trunk_rate, self.second_views, self.alpha = trunk_rate, second_views, alpha
        self.locator = nn.Linear(self.trunk.channels, 1)
        # DINOv2's embeddings are so small that any useful learning rate wrecks them.
        for name, parameter in self.trunk.named_parameters():
            parameter.requires_grad_(name.startswith(("blocks", "norms")))
        # The first blocks would hardly move, and cost a fifth of a step.
        self.trunk.blocks[: len(self.trunk.blocks) // 4].requires_grad_(False)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pairs = len(batch["labels"])
        twice = round(self.second_views * pairs)

        def views(tensor: Tensor) -> Tensor:
            """Every pair's first view, then a few second views, as [real, fake, real, ...]."""
            return torch.cat([tensor[:, :, 0], tensor[:twice, :, -1]]).flatten(0, 1)

        faces, traces = views(batch["faces"][:, :, :, 0]), views(batch["labels"][..., None])
        masks = functional.adaptive_avg_pool2d(views(batch["masks"]), self.trunk.grid).flatten(1)
        tokens = self.trunk.tokens(self.network.planes(faces))
        vectors, forged = tokens.mean(dim=1), traces > 0
        logits = self.core.classifier(vectors).float()
        located = self.locator(tokens)[..., 0].float()
        terms = {
            "core": cautious(fake_logit(logits)),
            "trace": TRACE_WEIGHT
            * functional.cross_entropy(logits[forged, 1:], traces[forged] - 1),
            "patches": PATCH_WEIGHT * functional.binary_cross_entropy_with_logits(located, masks),
        }
        if twice:
            distance = losses.consistency(vectors[: 2 * twice], vectors[2 * pairs :])
            terms["consistency"] = self.alpha * distance
        return terms

    def parameter_groups(self) -> list[dict[str, Any]]:
        groups: list[dict[str, Any]] = []
        for depth, block in enumerate(reversed(self.trunk.blocks)):
            rate = self.trunk_rate * LAYER_DECAY**depth
            own = [p for n, p in block.named_parameters() if p.requires_grad and "norm" not in n]
            groups.append({"params": [p for p in own if p.ndim > 1], "lr": rate, "use_muon": True})
            groups.append({"params": [p for p in own if p.ndim == 1], "lr": rate / 4})
        taken = {id(p) for group in groups for p in group["params"]}
        rest = [p for p in self.parameters() if p.requires_grad and id(p) not in taken]
        return [
            *(group for group in groups if group["params"]),
            {"params": rest, "use_muon": False},
        ]

    def optimiser(self, learning_rate: float, weight_decay: float) -> torch.optim.Optimizer:
        """Muon for the trunk's matrices, which reaches AdamW's loss in fewer steps."""
        groups = self.parameter_groups()
        return Muon(groups, learning_rate, weight_decay, momentum=0.9, nesterov=True, ns_steps=4)


class CdNetOnPairs(Objective):
    """Trains CD-Net beside a finished trunk and CORE, which stay as they are."""

    def __init__(self, network: Network, recipe: Staged) -> None:
        super().__init__(network)
        assert network.cdnet is not None
        self.cdnet, self.recipe = network.cdnet, recipe
        network.requires_grad_(False)
        self.cdnet.requires_grad_(True)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        network, faces = self.network, batch["faces"][:, :, 0].flatten(0, 1)
        logits = fake_logit(self.cdnet(network.normalise(faces), network.shared(faces)).float())
        return {"cdnet": cautious(logits)}

    def parameter_groups(self) -> list[dict[str, Any]]:
        return self.recipe.stages(self.network)


class MotionOnBursts(Objective):
    """Trains the motion stream alone. A second head, used only here, says where it flickers."""

    def __init__(self, network: Network) -> None:
        super().__init__(network)
        assert network.motion is not None
        network.requires_grad_(False)
        self.motion, self.locator = network.motion.requires_grad_(True), nn.Conv2d(WIDTH, 1, 1)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        maps = self.motion.maps(batch["residues"].flatten(0, 1))
        logits, located = self.motion.classify(maps).view(-1, 2).float(), self.locator(maps).float()
        forged = logits.new_tensor([0, 1]).expand_as(logits)
        loss = functional.binary_cross_entropy_with_logits
        return {
            "motion": loss(logits, forged),
            "patches": 0.5 * loss(located, batch["masks"].view_as(located)),
        }
