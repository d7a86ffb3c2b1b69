"""From strategies' names to untrained strategies."""

from collections.abc import Sequence
from importlib import import_module

from thali.domain.errors import SetupError
from thali.fusion.strategies import STRATEGIES
from thali.fusion.strategies.base import Strategy
from thali.fusion.strategies.pair import Pair


def strategy_class(name: str) -> type[Strategy]:
    if name not in STRATEGIES:
        raise SetupError(f"this version of thali has no strategy '{name}'")
    module, member = STRATEGIES[name].split(":")
    found: type[Strategy] = getattr(import_module(f"{__package__}.{module}"), member)
    return found


def build_strategy(name: str, widths: Sequence[int], parts: Sequence[str] = ()) -> Strategy:
    """`parts` are a pair's fusion of features and fusion of decisions."""
    kind = strategy_class(name)
    if issubclass(kind, Pair):
        return kind(*(build_strategy(part, widths) for part in parts))
    return kind(widths)
