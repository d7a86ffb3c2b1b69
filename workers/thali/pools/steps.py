"""Each pool's step, with the real encoders and scorers."""

from thali.domain.modalities import KIND_OF_POOL
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import pick_device
from thali.fusion.loading import load_scorer
from thali.pipeline.embed import Embed
from thali.pipeline.fuse import Fuse
from thali.pipeline.step import AnyStep
from thali.store.store import Store
from thali_schema.words import Pool


def step_for(
    store: Store, pool: Pool, device: str | None = None, threads: int | None = None
) -> tuple[AnyStep, str]:
    """The step, and the name of the device that it will use."""
    kind = KIND_OF_POOL.get(pool)
    if kind is None:
        return Fuse(store, lambda model: load_scorer(model, store.model_file)), "cpu"
    chosen = pick_device(device if kind.runs_network else "cpu", threads)
    embed = Embed(store, kind.modality, lambda spec: load_encoder(spec, chosen, store.model_file))
    return embed, chosen.name
