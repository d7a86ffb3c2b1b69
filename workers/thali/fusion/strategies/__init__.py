"""The ways to fuse modalities. This file imports none of them, so that naming one is quick."""

STRATEGIES = {
    "corrections": "corrections:Corrections",
    "average": "average:Average",
    "vote": "vote:Vote",
    "noisy-or": "noisy_or:NoisyOr",
    "stacking": "stacking:Stacking",
    "concat-linear": "concat_linear:ConcatLinear",
    "concat": "concat:Concat",
    "concat-weighted": "concat_weighted:ConcatWeighted",
    "concat-whitened": "concat_whitened:ConcatWhitened",
    "addition": "addition:Addition",
    "conditioned": "conditioned:Conditioned",
    "gated": "gated:Gated",
    "attention": "attention:Attention",
    "blend": "blend:Blend",
    "per-level": "per_level:PerLevel",
}
"""Name → "module:class", simplest first: `auto` settles a tie by this order."""
