"""The manifest of a model bundle: all that is needed to feed its networks and read their output."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Detector = Literal["core", "cdnet"]
Point = tuple[float, float]


class Spec(BaseModel):
    """An immutable value in which a misspelt field is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Crop(Spec):
    """How a face is cut from its frame."""

    size: int = Field(gt=0, description="Side of the square crop, in pixels.")
    scale: float = Field(1.3, gt=0, description="Without a template: side over the face box's.")
    template: tuple[Point, Point, Point, Point, Point] | None = Field(
        None, description="Where eyes, nose and mouth corners land, as fractions of the side."
    )


class CdNetSpec(Spec):
    """The parts of CD-Net, each of which can be switched off for an ablation."""

    dicm: bool = True
    idm: bool = True
    frequency: bool = True
    reduction: int = Field(4, gt=0, description="A DICM's channels over its communal channels.")
    tau: float = Field(16.0, gt=0, description="Scale of the IDM's cosines.")
    motion: float = Field(
        0,
        ge=0,
        description="Weight of the motion stream in CD-Net's logit; at 0 there is none.",
        # So that a bundle without one keeps its hash, and its format version.
        exclude_if=lambda weight: not weight,
    )


class Architecture(Spec):
    """Which detectors a bundle holds, and what they are built on."""

    backbone: str
    blocks: int = Field(8, ge=2, description="Of a transformer backbone: how many blocks are kept.")
    frames: int = Field(3, gt=0, description="Faces of one person in each input.")
    crop: Crop
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[float, float, float] = (0.5, 0.5, 0.5)
    core: bool = False
    families: int = Field(1, gt=0, description="Kinds of forgery that CORE tells apart.")
    cdnet: CdNetSpec | None = None

    @property
    def detectors(self) -> tuple[Detector, ...]:
        """The detectors held, in the order of the network's outputs."""
        held: dict[Detector, bool] = {"core": self.core, "cdnet": self.cdnet is not None}
        return tuple(name for name, present in held.items() if present)

    @property
    def motion(self) -> float:
        return self.cdnet.motion if self.cdnet else 0

    @model_validator(mode="after")
    def _holds_a_detector(self) -> Self:
        if not self.detectors:
            raise ValueError("a model needs CORE, CD-Net or both")
        return self


class Thresholds(Spec):
    """The scores from which a video is `review` and `fake`."""

    review: float = Field(0.5, ge=0, le=1)
    fake: float = Field(0.9, ge=0, le=1)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.review > self.fake:
            raise ValueError("the review threshold is above the fake threshold")
        return self


class Calibration(Spec):
    """Turns detector logits into a score: sigmoid(slope * fused logit + bias)."""

    core_share: float = Field(0.5, ge=0, le=1, description="CORE's weight when both are held.")
    slope: float = Field(1.0, gt=0)
    bias: float = 0.0
    look_cost: float = Field(
        1.2, ge=0, description="Raw logits taken off for each e-fold more face time examined."
    )
    brevity_cost: float = Field(
        7.0, ge=0, description="Raw logits taken off a face that was barely seen."
    )
    thresholds: Thresholds = Thresholds()
    fitted_on: str | None = Field(None, description="The data that set these; null if none did.")

    def shares(self, detectors: int) -> tuple[float, ...]:
        """Each detector's weight in the fused logit, in the order of the network's outputs."""
        return (self.core_share, 1 - self.core_share) if detectors > 1 else (1.0,)


class Provenance(Spec):
    """Where the weights came from."""

    source: Literal["fit", "import"]
    steps: int = Field(0, ge=0, description="Optimiser steps taken, over all runs.")
    recipe: dict[str, Any] | None = None
    data: str = ""
    licence: str = ""
    parent: "Provenance | None" = Field(None, description="The bundle that training started from.")


class Manifest(Spec):
    format_version: Literal[1, 2] = Field(1, description="2 where there is a motion stream.")
    name: str
    version: str = "1"
    architecture: Architecture
    calibration: Calibration = Calibration()
    provenance: Provenance
