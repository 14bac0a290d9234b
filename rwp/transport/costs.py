"""Costs of moving a labeled row to another row."""

from dataclasses import dataclass

from rwp.transport.checks import check_choice


@dataclass(frozen=True)
class NormCost:
    """‖x − x′‖ in the norm of the given ``order``, raised to ``power``."""

    order: float = 2
    power: int = 2


COSTS = {"sqeuclidean": NormCost(2, 2), "euclidean": NormCost(2, 1)}


def as_cost(cost: str | NormCost | None) -> NormCost:
    """Return the cost that a user's argument stands for."""
    if isinstance(cost, NormCost):
        return cost
    return check_choice("cost", "sqeuclidean" if cost is None else cost, COSTS)
