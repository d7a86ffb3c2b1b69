"""How an image encoder prepares a photo and pools its network's output."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from thali.decoding.jobs import Square
from thali_schema.models import EncoderSpec


class MergeOptions(BaseModel):
    """Middle fusion: where and how the metadata joins the backbone."""

    model_config = ConfigDict(extra="forbid")

    method: Literal["concat", "attention"]
    after: str  # the name of the backbone's block whose output it joins
    fields: EncoderSpec


class ImageOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    side: int = Field(ge=16, le=1024)  # of the network's square input
    width: int = Field(gt=0)  # of its vectors
    # The shorter side before the centre crop. With 0, the whole photo is squeezed into the square.
    resize: int = Field(0, ge=0, le=2048)
    resample: Literal["bilinear", "bicubic"] = "bilinear"
    mean: tuple[float, float, float] = (0.5, 0.5, 0.5)
    std: tuple[float, float, float] = (0.5, 0.5, 0.5)
    pooling: Literal["pooled", "cls", "mean"] = "pooled"
    architecture: str | None = None  # torchvision's name for it
    merge: MergeOptions | None = None

    @property
    def square(self) -> Square:
        return Square(self.side, self.resize, self.resample)
