"""Each pool's step, with the real encoders and scorers."""

from functools import partial

from thali.domain.modalities import KIND_OF_POOL
from thali.encoders.loading import load_encoder
from thali.encoders.runtime.devices import Device, pick_device
from thali.fusion.loading import load_scorer
from thali.pipeline.embed import Embed
from thali.pipeline.fuse import Fuse
from thali.pipeline.step import AnyStep
from thali.pipeline.transcribe import Transcribe, Transcriber
from thali.pools.speech_loading import BackgroundLoader
from thali.store.store import Store
from thali_schema.words import Pool


def step_for(
    store: Store,
    pool: Pool,
    device: str | None = None,
    threads: int | None = None,
    *,
    beside_api: bool = False,
) -> tuple[AnyStep, str]:
    """The step, and the name of the device that it will use."""
    if pool is Pool.AUDIO:
        chosen = pick_device(device, threads)
        load = partial(_load_transcriber, device=chosen)
        return Transcribe(store, BackgroundLoader(load) if beside_api else load), chosen.name
    kind = KIND_OF_POOL.get(pool)
    if kind is None:
        return Fuse(store, lambda model: load_scorer(model, store.model_file)), "cpu"
    chosen = pick_device(device if kind.runs_network else "cpu", threads)
    embed = Embed(store, kind.modality, lambda spec: load_encoder(spec, chosen, store.model_file))
    return embed, chosen.name


def _load_transcriber(source: str, device: Device) -> Transcriber:
    from thali.encoders.audio import load_transcriber

    return load_transcriber(source, device)
