"""How to reach the person who sent a complaint through a channel."""

from pydantic import BaseModel, Field


class Contact(BaseModel):
    channel: str
    phone: str | None = Field(description="With its country's code. Null if she hides it.")
    user_id: str | None = Field(description="The channel's own ID for her.")
