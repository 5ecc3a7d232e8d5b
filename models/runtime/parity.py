"""Checks an engine against eager PyTorch, on a fixed input."""

import math

import numpy as np

from facesift.models.runtime.base import Engine, EngineError, Graph, Outputs, Pixels

TOLERANCE = 0.08
"""The error allowed, over 1 plus the largest output. Rounding to 16 bits stays well under it."""


def probe(graph: Graph, rows: int = 2) -> Pixels:
    """Waves of several lengths: smooth like a photograph, unlike noise, and the same anywhere."""
    shape = (rows, *graph.shape)
    axes = np.indices(shape, np.float32, sparse=True)
    waves = sum(
        np.sin(sum(math.sin(wave * (3 * i + 1)) * wave / 12 * axis for i, axis in enumerate(axes)))
        for wave in (1, 2, 5)
    )
    light = 30 * np.cos(2 * axes[0] + axes[-1])
    return np.asarray(128 + 30 * waves + light, np.uint8)


def reference(graph: Graph) -> Outputs:
    """What eager PyTorch gives for the probe."""
    from facesift.models.runtime.eager import eager

    return eager(graph.build())(probe(graph))


def check(graph: Graph, engine: Engine, expected: Outputs) -> float:
    """The engine's largest error on the probe. Raises EngineError if it is more than rounding."""
    outputs = engine(probe(graph))
    error = float(np.abs(outputs - expected).max()) if outputs.shape == expected.shape else math.inf
    # Written so that NaN fails.
    if not error <= TOLERANCE * (1 + np.abs(expected).max()):
        raise EngineError(f"the {graph.name} engine differs from eager PyTorch by {error:.3g}")
    return error
