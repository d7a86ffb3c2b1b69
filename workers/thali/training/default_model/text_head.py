"""Makes the default model's text head: the word tagger, its blend, and the spellings it knows."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import save

from thali.domain.evidence import Content, Floats
from thali.fusion.default.tag_reader import window_cues
from thali.fusion.default.tags import TAGS
from thali.fusion.default.word_tagger import WordTagger
from thali.fusion.languages import SHARED_SCRIPTS, familiarity, main_script, seen_spellings
from thali.training.data.embedding import Embedder
from thali.training.default_model.augment import romanised
from thali.training.default_model.corpus import Sample
from thali.training.default_model.loss import strongest, tag_loss
from thali.training.default_model.passages import compose
from thali_schema.words import Modality

_UNFAMILIAR_SHARE = 0.02  # of texts in known languages, sent to review needlessly


def text_head(
    words: Mapping[str, NDArray[Any]],
    embedder: Embedder,
    train: Sequence[Sample],
    held_out: Sequence[Sample],
) -> bytes:
    """The file that `TextJudge` reads."""
    seen = seen_spellings([romanised(sample.text) for sample in train])
    texts = [sample.text for sample in held_out if main_script(sample.text) in SHARED_SCRIPTS]
    least = np.quantile(familiarity(texts, seen), [_UNFAMILIAR_SHARE]).astype(np.float32)
    blend = _blend(WordTagger(words), embedder, held_out)
    return save({**words, "blend": blend, "seen": seen, "least_familiar": least})


def _blend(words: WordTagger, embedder: Embedder, held_out: Sequence[Sample]) -> Floats:
    """The two taggers' weights and the bias, for each tag, that best fit the held-out labels.

    They are read both as written and run together.
    """
    cases = [(sample.text, sample.tags) for sample in held_out]
    for passage in compose(held_out, random.Random(0)):
        cases.append((passage.text, np.any([s.tags for s in passage.samples], 0).tolist()))
    texts, tags = [text for text, _ in cases], torch.tensor([own for _, own in cases]).float()
    parts = [each.embeddings[Modality.TEXT] for each in embedder.embed(map(Content, texts))]
    logits = [cues["logit"] for cues in window_cues(words, texts, parts)]
    both = torch.from_numpy(np.stack(logits, -1)).float()
    owners = torch.tensor([n for n, part in enumerate(parts) for _ in part.spans])
    weights, bias = torch.tensor([0.6, 0.4]), torch.zeros(len(TAGS))
    fitted = [weights.requires_grad_(), bias.requires_grad_()]
    optimiser = torch.optim.LBFGS(fitted, max_iter=50, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        found = tag_loss(strongest(both @ weights + bias, owners, len(tags)), tags)
        torch.autograd.backward(found)
        return found

    optimiser.step(loss)  # type: ignore[no-untyped-call]
    return torch.cat([weights[:, None].expand(-1, len(TAGS)), bias[None]]).detach().numpy()
