"""The studies behind the figures. Run ``python -m simulations --help``.

A study is a module of this package with two functions, and a line in `STUDIES`:

``compute(run: Run) -> dict[str, DataFrame]``
    Simulate, through ``run.replicate``, and return small result tables by name.
``draw(tables: dict[str, DataFrame]) -> dict[str, Figure]``
    Return figures by file name, from those tables alone.
"""

STUDIES: tuple[str, ...] = (
    "scaling",
    "shape",
    "pool_size",
    "intrinsic_dimension",
    "logistic",
    "coverage",
    "law_coverage",
    "radius_uses",
    "weights",
    "forecast",
    "illustrations",
    "supervised_radius",
    "norm_rates",
    "table1",
    "sgd",
    "inference",
    "intervals",
    "equations",
    "pool_benefit",
    "held_out",
    "embeddings",
    "cross_validation",
)
