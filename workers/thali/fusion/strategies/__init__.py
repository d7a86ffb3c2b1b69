"""The ways to fuse modalities. This file imports none of them, so listing them needs no torch."""

STRATEGIES = {
    "corrections": "combinations:Corrections",
    "average": "decision_fusion:Average",
    "vote": "decision_fusion:Vote",
    "noisy-or": "decision_fusion:NoisyOr",
    "stacking": "decision_fusion:Stacking",
    "concat-linear": "feature_fusion:ConcatLinear",
    "concat": "feature_fusion:Concat",
    "concat-weighted": "feature_fusion:ConcatWeighted",
    "concat-whitened": "feature_fusion:ConcatWhitened",
    "addition": "feature_fusion:Addition",
    "conditioned": "feature_fusion:Conditioned",
    "gated": "feature_fusion:Gated",
    "attention": "feature_fusion:Attention",
    "blend": "combinations:Blend",
    "per-level": "combinations:PerLevel",
}
"""Name → "module:class", simplest first: `auto` settles a tie by this order."""
