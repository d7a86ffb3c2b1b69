"""Each pool's step, with the real encoders and scorers."""

from thali.encoders.devices import pick_device
from thali.encoders.loading import load_encoder
from thali.fusion.loading import load_scorer
from thali.pipeline.embed import Embed
from thali.pipeline.fuse import Fuse
from thali.pipeline.step import Step
from thali.store.store import Store
from thali_schema.words import Modality, Pool


def step_for(
    store: Store, pool: Pool, device: str = "auto", threads: int | None = None
) -> tuple[Step, str]:
    """The step, and the name of the device that it will use."""
    if pool is Pool.FUSION:
        return Fuse(store, lambda model: load_scorer(model, store.model_file)), "cpu"
    # The metadata encoder has no network to put on a GPU.
    chosen = pick_device("cpu" if pool is Pool.METADATA else device, threads)
    modality = Modality(pool.value)
    embed = Embed(store, modality, lambda spec: load_encoder(spec, chosen, store.model_file))
    return embed, chosen.name
