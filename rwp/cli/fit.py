"""`rwp fit`: fit a robust linear or logistic model."""

import math
import shlex
import warnings
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rwp.cli import options
from rwp.cli.console import Command, announce_compilation, echo, print_json
from rwp.cli.outputs import OutputFile, protect_inputs
from rwp.cli.radius import radius_json, selection_json, settings_json
from rwp.errors import NullRadiusWarning
from rwp.io.wording import quote

# A larger matrix would take over 30 MB of JSON, to say what its direction does.
_MAX_MATRIX_ROWS = 1000


class _NumberOr(click.ParamType):
    """A non-negative number, or the name of a rule that chooses one."""

    name = "number or rule"

    def __init__(self, *rules: str, finite: bool) -> None:
        self._rules, self._finite = rules, finite

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "|".join(["NUMBER", *self._rules])

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (rule := str(value).lower()) in self._rules:
            return rule
        with suppress(ValueError):
            if (number := float(value)) >= 0 and (number < math.inf or not self._finite):
                return number
        rules = ", ".join(self._rules)
        self.fail(f"give a number from 0 up, written like 0.5, or {rules}; got {value!r}.")


@click.command(cls=Command, short_help="Fit a robust linear or logistic model.")
@options.source_options
@click.option(
    "--radius",
    type=_NumberOr("auto", "cv", "rwp", finite=False),
    default="auto",
    show_default=True,
    help="The transport budget. auto chooses it, the ridge and the cost for prediction; cv "
    "cross-validates it; rwp is δ*; 0 gives the ordinary fit.",
)
@click.option(
    "--ridge",
    type=_NumberOr("auto", finite=True),
    help="Add this times half the squared length of the coefficients to the loss; auto chooses "
    "it for prediction.  [default: auto with --radius auto and the pool, else 0]",
)
@click.option(
    "--class-weight",
    type=click.Choice(["balanced"]),
    help="Give every class the same total weight. Probabilities are then those of equally common "
    "classes.",
)
@click.option("--save", type=OutputFile(".json"), help="Write the model to this .json file.")
@click.option(
    "--plot",
    type=OutputFile(".png", ".pdf", ".svg"),
    help="Draw the profile's law, the radius path and the worst case in this .png, .pdf or .svg.",
)
@options.support_option
@options.method_options
@options.json_option
@options.format_options
def fit(
    source: options.Source,
    radius: float | str,
    ridge: float | str | None,
    class_weight: str | None,
    save: Path | None,
    plot: Path | None,
    support: str,
    method: options.Method,
    as_json: bool,
    form: options.Format,
) -> None:
    """Fit a robust linear or logistic model.

    The model has the least worst-case loss when the labeled rows may move onto other rows, keeping
    their labels, at a mean cost of at most the radius. FILE is CSV or TSV (plain or compressed),
    xlsx or Parquet. Each of three or more classes is fitted against the rest.
    """
    from rwp.cli.dataset import load_dataset
    from rwp.estimators.linear import SSLDROClassifier, SSLDRORegressor
    from rwp.estimators.summary import summarize
    from rwp.io.model_file import save_model

    protect_inputs([source.file, source.unlabeled], [save, plot])
    if plot is not None and support == "free":
        raise click.UsageError("--plot draws moves onto the pool, so it needs --support pool.")
    if radius == "rwp":
        method.check_profile()
    data = load_dataset(source, form, method.seed, method.loss, needs_pool=support == "pool")
    if class_weight is not None and data.task == "regression":
        raise click.UsageError("--class-weight needs classes, but the task is regression.")
    if plot is not None and len(classes := data.classes or []) > 2:
        raise click.UsageError(
            f"--plot draws one fit, and {quote(data.target)} has {len(classes)} classes. To draw "
            f"one against the rest, add --positive {quote(classes[0])}."
        )
    echo(data.summary(with_notes=as_json), err=as_json)  # Else they follow the coefficients.
    data = data.screened(method)
    estimator = SSLDRORegressor if data.task == "regression" else SSLDROClassifier
    model = estimator(
        radius,
        ridge=ridge,
        loss=method.make_loss(data.task),
        cost=method.cost,
        support=support,
        fit_intercept=method.fit_intercept,
        standardize=method.standardize,
        screen=False,
        confidence_level=method.confidence_level,
        n_resamples=method.n_resamples,
        random_state=method.seed,
    )
    if class_weight is not None:
        model.set_params(class_weight=class_weight)
    if not as_json:
        warnings.simplefilter("ignore", NullRadiusWarning)  # The summary has the same note.
    with announce_compilation():
        model.fit(data.X, data.y, sample_weight=data.weights)

    if save is not None:
        save_model(_for_saving(model, data, method), save)
        echo(f"Saved the model to {save}.", err=as_json)
    if plot is not None:
        from rwp.plotting.sheet import plot_fit
        from rwp.plotting.style import save_figure

        with announce_compilation():
            sheet = plot_fit(model, data.X, data.y)
        save_figure(sheet, plot.with_suffix(""), [plot.suffix[1:]])
        echo(f"Drew the fit in {plot}.", err=as_json)

    result = data.as_json() | settings_json(method, data.task, support)
    result |= {"class_weight": class_weight, "hidden_labels": None}
    model.notes_ = data.notes  # The model saw only columns that were encoded already.
    sections: list[str] = [summarize(model, _wording(data))]
    if data.truth is not None:
        from rwp.cli.examples import compare_with_ridge

        comparison = compare_with_ridge(model, data.X, data.y, data.truth, data.task)
        result["hidden_labels"] = asdict(comparison)
        sections.append(comparison.summary())
    if as_json:
        print_json(result | _model_json(model))
    else:
        echo("\n" + "\n\n".join(sections))


def _wording(data: Any) -> Any:
    from rwp.estimators.summary import Wording

    return Wording(
        target=quote(data.target),
        classes=data.classes,
        all_coefficients="--json and --save have them all",
        how_chosen="--json",
        evaluation=_evaluation(),
    )


def _evaluation() -> str:
    """Return the `rwp evaluate` command that reads the data as this one did."""
    ctx, words = click.get_current_context(), ["rwp", "evaluate"]
    shared = {field.name for group in (options.Source, options.Format) for field in fields(group)}
    if ctx.params["loss"] not in ("quantile", "hinge"):  # It has no peers for those.
        shared.add("loss")
    for option in ctx.command.params:
        name = option.name or ""
        if name in shared and ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            flag = option.opts[:1] if isinstance(option, click.Option) else []
            for value in ctx.params[name] if option.multiple else [ctx.params[name]]:
                words += [*flag, "tab" if value == "\t" else str(value)]
    command = shlex.join(words)
    return command if command.isprintable() else "rwp evaluate FILE --target COLUMN"


def _for_saving(model: Any, data: Any, method: options.Method) -> Any:
    """Return the model in terms of the file's own columns."""
    from rwp.io.saved_model import SavedModel

    saved = SavedModel.from_estimator(model)
    classes = data.sides or saved.classes
    if classes is not None and all(isinstance(c, float) and c.is_integer() for c in classes):
        classes = tuple(map(int, classes))
    about = {
        "target": data.target,
        **settings_json(method, data.task, model.support),
        **saved.about,
    }
    about["cost"] = getattr(model, "estimators_", [model])[0].tuning_.cost_name
    return replace(saved, schema=data.schema, classes=classes, about=about)


def _model_json(model: Any) -> dict[str, Any]:
    """Return the fit. With several classes, each value becomes a list with one for each."""
    import numpy as np

    fits = [_fit_json(part) for part in getattr(model, "estimators_", [model])]
    numbers = np.transpose if fits[1:] else np.ravel
    settings = {key: [fit[key] for fit in fits] for key in fits[0]} if fits[1:] else fits[0]
    return settings | {
        "intercept": np.squeeze(model.intercept_).tolist(),
        "coef": dict(zip(model.schema_.names, numbers(model.coef_).tolist(), strict=True)),
        "effects": dict(zip(model.schema_.names, numbers(model.effects_).tolist(), strict=True)),
    }


def _fit_json(part: Any) -> dict[str, Any]:
    tuning, cost = part.tuning_, part.cost_
    direction = cost.direction if "cost" in tuning.chosen else None
    has_matrix = direction is not None and len(direction) <= _MAX_MATRIX_ROWS
    certificate = ("value", "lower", "upper", "gap", "status", "n_iter", "notes")
    return {
        **radius_json(part.radius_),
        "ridge": part.ridge_,
        "cost": tuning.cost_name,
        "cost_direction": None if direction is None else direction.tolist(),
        "cost_matrix": cost.matrix.tolist() if has_matrix else None,
        "cost_power": cost.power,
        "tuning": {"method": tuning.method, "chosen": tuning.chosen, "notes": tuning.notes},
        "selection": None if part.selection_ is None else selection_json(part.selection_),
        "solution": {name: getattr(part.solution_, name) for name in certificate},
    }
