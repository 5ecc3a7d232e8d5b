"""CORE's equations 1 to 5, against worked examples and PyTorch's own weighted cross-entropy."""

import math

import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.utils.data import default_collate

from facesift.models.network import Network
from facesift.training import prepared, recipes
from facesift.training.losses import classification, consistency

FIRST, SECOND = torch.tensor([[3.0, 4], [1, 0]]), torch.tensor([[8.0, 6], [0, 2]])


@pytest.mark.parametrize(
    ("penalty", "expected"),
    [
        # The cosines are 48/50 and 0.
        ("cosine", (0.04**2 + 1**2) / 2),
        ("l1", (5 + 2 + 1 + 2) / 4),
        ("l2", (25 + 4 + 1 + 4) / 4),
    ],
)
def test_equations_1_and_2(penalty, expected):
    assert consistency(FIRST, SECOND, penalty).item() == pytest.approx(expected)


def test_equations_3_and_4_with_class_weights():
    # A real face with views at p = 0.2 and 0.5, and a fake one at 0.9 and 0.6.
    logits = torch.tensor([[0.2, 0.5], [0.9, 0.6]]).logit()
    expected = -(4 * math.log(0.8 * 0.5) + math.log(0.9 * 0.6)) / (4 + 4 + 1 + 1)
    assert classification(logits, torch.tensor([0, 1]), (4, 1)).item() == pytest.approx(expected)


def test_equation_5_and_cdnets_loss(toy):
    recipe = recipes.choose("tiny", {"alpha": 7, "class_weights": [4, 1]})
    dataset = recipe.dataset(prepared.load(toy, "train"))
    batch = default_collate([dataset[i] for i in range(8)])
    network = Network(recipe.architecture).eval()
    terms = recipe.objective(network)(batch)

    views = [network.normalise(batch["faces"][:, view]) for view in (0, 1)]
    labels = batch["label"].repeat_interleave(3).repeat(2)
    for name in ("core", "cdnet"):
        logits = torch.cat([getattr(network, name)(view).flatten(0, 1) for view in views])
        expected = cross_entropy(logits, labels, weight=torch.tensor([4.0, 1]))
        assert terms[name].item() == pytest.approx(expected.item(), rel=1e-5)
    first, second = (network.core.represent(view).flatten(0, 1).double() for view in views)
    gaps = [1 - (a @ b / a.norm() / b.norm()).item() for a, b in zip(first, second, strict=True)]
    expected = 7 * sum(gap**2 for gap in gaps) / len(gaps)
    assert terms["consistency"].item() == pytest.approx(expected, rel=1e-2)
    assert expected > 0
