"""The state of the service."""

from pydantic import BaseModel, Field

from thali_schema.words import Modality, Pool


class PoolStatus(BaseModel):
    backlog: int = Field(description="Complaints waiting for this pool or in its hands.")
    oldest_wait_seconds: float | None
    workers: int = Field(description="Live workers.")


class ActiveModel(BaseModel):
    name: str
    encoders: dict[Modality, str]


class Status(BaseModel):
    pools: dict[Pool, PoolStatus]
    model: ActiveModel
