"""The state of the service."""

from pydantic import BaseModel, Field

from thali_schema.values import Open
from thali_schema.words import Modality, Pool


class PoolStatus(BaseModel):
    backlog: int = Field(description="Complaints waiting for this pool or in its hands.")
    oldest_wait_seconds: float | None
    workers: int = Field(description="Live workers that have their model and can work.")
    oldest_live_wait_seconds: float | None = Field(
        None, description="Without imports and rescoring."
    )
    failed: int = Field(0, description="Parts that failed for good; `thali failed` lists them.")


class Finding(BaseModel):
    """Something that an operator should act on."""

    pool: Open[Pool] | None = None
    cause: str
    cure: str


class ActiveModel(BaseModel):
    name: str
    encoders: dict[Open[Modality], str]


class Status(BaseModel):
    pools: dict[Open[Pool], PoolStatus]
    model: ActiveModel
    rescoring: int = Field(0, description="Complaints that the active model has yet to go over.")
    unplaced: int = Field(0, description="Open complaints in the key's area, of no sure district.")
    findings: list[Finding] = Field(default_factory=list, description="Empty when all is well.")
