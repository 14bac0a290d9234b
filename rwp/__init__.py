"""Semi-supervised distributionally robust learning with the Robust Wasserstein Profile.

One convention holds everywhere: ``X`` has all rows, and a missing ``y`` marks an unlabeled row.
"""

from importlib import import_module

__version__ = "0.1.0"

# Names load on first use, so that `import rwp` costs nothing.
_EXPORTS = {
    "errors": ["ConvergenceWarning", "NoFiniteOptimumError", "NullRadiusWarning"],
    "estimators.baselines": [
        "EntropyL1Classifier",
        "L1LogisticClassifier",
        "SelfTrainingL1Classifier",
    ],
    "estimators.linear": ["SSLDROClassifier", "SSLDRORegressor"],
    "inference.region": ["ConfidenceRegion", "confidence_region"],
    "inference.significance": ["ProfileTestResult", "profile_test", "resample_profile"],
    "inference.worst_case": [
        "WorstCaseResult",
        "worst_case_curve",
        "worst_case_loss",
        "worst_case_moves",
    ],
    "estimators.splitting": ["LabeledKFold", "add_unlabeled"],
    "io.learning": ["encode_features"],
    "io.model_file": ["load_model", "save_model"],
    "io.saved_model": ["SavedModel"],
    "models.base": ["CustomModel", "DataModel"],
    "models.empirical": ["EmpiricalModel"],
    "models.synthetic": [
        "CorrelatedLinearModel",
        "GaussianLinearModel",
        "HeavyTailedLinearModel",
        "HeteroscedasticLinearModel",
        "LogisticModel",
        "ManifoldLinearModel",
        "UniformLinearModel",
    ],
    "montecarlo.runner": ["Draws", "run_replications"],
    "montecarlo.scaling": ["ScalingResult", "scaling_study"],
    "plotting.inference": [
        "plot_moves",
        "plot_profile_law",
        "plot_region",
        "plot_worst_case_curve",
    ],
    "plotting.sheet": ["plot_fit"],
    "plotting.path": ["plot_path", "plot_validation_curve"],
    "problems.fit": ["solve"],
    "problems.path": ["RadiusPath", "radius_path"],
    "problems.profile": ["wasserstein_profile"],
    "problems.results": ["FitResult", "ProfileResult"],
    "problems.smoothed": ["smoothed_objective"],
    "problems.stochastic": ["SGD"],
    "progress": ["show_progress"],
    "radius.laws.distribution": ["ProfileLaw", "limit_law", "profile_rate"],
    "radius.neighbors": ["intrinsic_dimension"],
    "radius.results": ["RadiusResult"],
    "radius.selection": ["select_radius"],
    "transport.costs": ["GraphCost", "MahalanobisCost", "NormCost"],
    "transport.losses": ["HuberLoss", "Loss", "QuantileLoss"],
    "solvers.multilevel": ["multilevel_ratio"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str):  # type: ignore[no-untyped-def]
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rwp' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"rwp.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
