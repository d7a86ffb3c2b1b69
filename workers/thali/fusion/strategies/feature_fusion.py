"""Strategies that learn from the modalities' vectors together (early fusion)."""

import torch
from torch import Tensor, nn

from thali.fusion.strategies.base import Strategy
from thali.fusion.trained.inputs import Inputs, Widths
from thali_schema.words import LEVELS, Modality

_HIDDEN = 96
_ATTENTION_HEADS = 4
_PREFERENCE_SCALE = 4  # lets one number per modality learn as fast as whole layers do
_COMPONENTS = 96
_ROWS_PER_COMPONENT = 6  # further principal components would be noise


def _classifier() -> nn.Sequential:
    return nn.Sequential(nn.GELU(), nn.Dropout(0.3), nn.Linear(_HIDDEN, len(LEVELS)))


class Concat(Strategy):
    """The reference design: the vectors side by side, under a shallow MLP."""

    def __init__(self, widths: Widths) -> None:
        super().__init__(widths)
        self.head = self.new_head(sum(widths.values()) + len(widths))

    def new_head(self, width: int) -> nn.Module:
        return nn.Sequential(nn.Linear(width, _HIDDEN), _classifier())

    def pieces(self, inputs: Inputs) -> list[Tensor]:
        return inputs.masked_vectors()

    def forward(self, inputs: Inputs) -> Tensor:
        logits: Tensor = self.head(torch.cat([*self.pieces(inputs), inputs.present.float()], 1))
        return logits


class ConcatLinear(Concat):
    """The vectors side by side, under a linear head."""

    def new_head(self, width: int) -> nn.Module:
        head = nn.Linear(width, len(LEVELS))
        nn.init.zeros_(head.weight)  # so that weights which few labels never move add no noise
        return head


class ConcatWeighted(Concat):
    """Concatenation with a learnt weight per modality, so that a noisy one can be turned down."""

    def __init__(self, widths: Widths) -> None:
        super().__init__(widths)
        self.preferences = nn.Parameter(torch.zeros(len(widths)))

    def pieces(self, inputs: Inputs) -> list[Tensor]:
        weights = (self.preferences * _PREFERENCE_SCALE).softmax(0) * len(inputs)
        return [v * weight for v, weight in zip(inputs.masked_vectors(), weights, strict=True)]


class ConcatWhitened(Concat):
    """Concatenation after PCA whitening, which gives the modalities equal size and strength."""

    feature_dropout = 0.0  # whitening would amplify its noise
    learning_rate = 6e-3

    def __init__(self, widths: Widths) -> None:
        super().__init__({modality: min(width, _COMPONENTS) for modality, width in widths.items()})
        self.axes = nn.ParameterList(
            nn.Parameter(torch.zeros(width, min(width, _COMPONENTS)), requires_grad=False)
            for width in widths.values()
        )

    def prepare(self, inputs: Inputs, ranks: Tensor) -> None:
        for part, axes in zip(inputs.values(), self.axes, strict=True):
            seen = part.vectors[part.present]
            if count := min(axes.shape[1], len(seen) // _ROWS_PER_COMPONENT):
                _, strengths, directions = torch.pca_lowrank(seen, count)
                spreads = strengths / len(seen) ** 0.5
                axes[:, :count] = directions / (spreads + 0.01 * spreads[0] + 1e-6)

    def pieces(self, inputs: Inputs) -> list[Tensor]:
        return [v @ axes for v, axes in zip(inputs.masked_vectors(), self.axes, strict=True)]


class ProjectedFusion(Strategy):
    """Projects the modalities to one width, fuses them into one vector, and classifies that."""

    def __init__(self, widths: Widths) -> None:
        super().__init__(widths)
        layers = nn.ModuleList(nn.Linear(width, _HIDDEN) for width in widths.values())
        self.project = nn.ModuleDict({"layers": layers})  # nested, as in the stored weights
        self.add_layers(widths)
        self.head = _classifier()

    def add_layers(self, widths: Widths) -> None:
        """Create the layers that `fuse` needs."""

    def fuse(self, projected: Tensor, inputs: Inputs) -> Tensor:
        """`projected` is complaints × modalities × `_HIDDEN`, and zero for a missing modality."""
        raise NotImplementedError

    def forward(self, inputs: Inputs) -> Tensor:
        both = zip(self.project["layers"].children(), inputs.masked_vectors(), strict=True)
        projected = torch.stack([layer(vectors) for layer, vectors in both], 1)
        logits: Tensor = self.head(self.fuse(projected * inputs.present[..., None], inputs))
        return logits


class Addition(ProjectedFusion):
    """The projections are normalised, without which this would equal concatenation, and added."""

    def fuse(self, projected: Tensor, inputs: Inputs) -> Tensor:
        return _mean_of_present(nn.functional.layer_norm(projected, (_HIDDEN,)), inputs)


class Conditioned(ProjectedFusion):
    """The metadata scales and shifts the features of the other modalities (FiLM)."""

    def add_layers(self, widths: Widths) -> None:
        others = widths.keys() - {Modality.METADATA}
        self.scales = nn.Linear(_HIDDEN, len(others) * _HIDDEN, bias=False)

    def fuse(self, projected: Tensor, inputs: Inputs) -> Tensor:
        is_metadata = torch.tensor([modality is Modality.METADATA for modality in inputs])
        metadata, others = projected[:, is_metadata].sum(1), projected[:, ~is_metadata]
        scales: Tensor = 1 + self.scales(metadata).tanh().view_as(others)
        return (others * scales).sum(1) + metadata


class Gated(ProjectedFusion):
    """A gate that sees all the modalities decides, feature by feature, how much of each passes."""

    def add_layers(self, widths: Widths) -> None:
        self.gate = nn.Linear(len(widths) * _HIDDEN, len(widths) * _HIDDEN)

    def fuse(self, projected: Tensor, inputs: Inputs) -> Tensor:
        gates: Tensor = self.gate(projected.flatten(1)).sigmoid().view_as(projected)
        return (gates * projected).sum(1)


class Attention(ProjectedFusion):
    """The modalities are tokens that attend to each other. Missing ones are masked out."""

    def add_layers(self, widths: Widths) -> None:
        self.roles = nn.Linear(_HIDDEN, 3 * _HIDDEN)  # queries, keys and values

    def fuse(self, projected: Tensor, inputs: Inputs) -> Tensor:
        roles = self.roles(projected).unflatten(2, (3, _ATTENTION_HEADS, -1))
        queries, keys, values = roles.permute(2, 0, 3, 1, 4)
        mask = inputs.present[:, None, None]
        attended = nn.functional.scaled_dot_product_attention(queries, keys, values, mask)
        return _mean_of_present(projected + attended.transpose(1, 2).flatten(2), inputs)


def _mean_of_present(tokens: Tensor, inputs: Inputs) -> Tensor:
    present = inputs.present[..., None]
    return (tokens * present).sum(1) / present.sum(1).clamp(min=1)
