"""Store a fitted model as JSON, and read it back.

A file holds only what prediction needs, so it does not depend on how the estimators work. Every
later release must still read each version: tests/released keeps samples.
"""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, ValidationError, convert, structs

from rwp import __version__
from rwp._files import replacing
from rwp.data.sample import MAX_FEATURES
from rwp.io.saved_model import SavedModel
from rwp.io.schema import Categories, Quantity, Schema
from rwp.io.wording import quote

FORMAT, FORMAT_VERSION = "rwp-model", 2
MAX_BYTES = 50_000_000


# These state the file's format, and so have no defaults and never change.
class _Number(Struct, tag_field="kind", tag="number"):
    column: str
    fill: float | None
    indicator: bool
    unit: str
    date_order: Literal["dmy", "mdy"] | None


class _Date(_Number, tag="date"): ...


class _Duration(_Number, tag="duration"): ...


class _Category(Struct, tag_field="kind", tag="category"):
    column: str
    categories: Annotated[tuple[str, ...], Meta(min_length=1, max_length=MAX_FEATURES)]
    pooled: bool
    shares: tuple[float, ...] | None


class _Version2(Struct):
    version: Literal[2]
    classes: tuple[str | bool | int | float, ...] | None
    link: str
    intercept: float | list[float]
    coef: dict[str, float | list[float]]
    named: bool
    missing: tuple[str, ...]
    columns: Annotated[list[_Number | _Date | _Duration | _Category], Meta(min_length=1)]
    about: dict[str, Any]


class _Term(Struct):
    column: str | None
    coef: float | Annotated[dict[str, float], Meta(min_length=1)]


class _Version1(Struct):
    version: Literal[1]
    terms: Annotated[list[_Term], Meta(min_length=1)]
    intercept: float
    has_probabilities: bool


def save_model(model: Any, path: str | Path) -> None:
    """Write a model to a JSON file, atomically, for `load_model` or ``rwp predict``.

    Parameters
    ----------
    model : fitted estimator or SavedModel
    path : str or Path
        A file of that name is replaced.

    Examples
    --------
    >>> import rwp, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(rwp.SSLDRORegressor(0).fit([[0], [1]], [0, 2]), f"{folder}/model.json")
    """
    if not isinstance(model, SavedModel):
        model = SavedModel.from_estimator(model)
    content = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "classes": model.classes,
        "link": model.link,
        **_weights(model.schema, model.coef, model.intercept),
        "about": model.about,
    }
    try:
        text = json.dumps(content, indent=2, allow_nan=False) + "\n"
        _from_version_2(json.loads(text))
        if len(text) > MAX_BYTES:
            raise ValueError(f"it would take more than {MAX_BYTES:,} bytes")
    except (TypeError, ValueError, ValidationError) as error:
        raise ValueError(f"The model cannot be saved: {error}.") from None
    path = Path(path)
    if not path.parent.is_dir():
        raise ValueError(f"{path} cannot be written: there is no folder {path.parent}.")
    with replacing(path) as temporary:
        temporary.write_text(text, "utf-8")


def load_model(path: str | Path) -> SavedModel:
    """Read a model that `save_model` or ``rwp fit --save`` wrote.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    SavedModel

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a newer format.

    Examples
    --------
    >>> import rwp, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(rwp.SSLDRORegressor(0).fit([[0], [1]], [0, 2]), f"{folder}/model.json")
    ...     load_model(f"{folder}/model.json").predict([[2]]).round(3).tolist()
    [4.0]
    """
    remedy = "Save it again with `rwp fit --save` or rwp.save_model."
    with Path(path).open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise ValueError(f"{path} is not an rwp model: it has more than {MAX_BYTES:,} bytes.")
    try:
        content = json.loads(text, parse_float=_finite, parse_constant=_finite, parse_int=_whole)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is damaged, or is not an rwp model: it is not JSON ({error}). {remedy}"
        ) from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is JSON, but not an rwp model. {remedy}")
    version = content.get("version")
    if type(version) is int and version > FORMAT_VERSION:
        raise ValueError(
            f"{path} is in model format {version}, which is newer than this rwp ({__version__}, "
            f"format {FORMAT_VERSION}) can read. Upgrade rwp."
        )
    try:
        return _from_version_1(content) if version == 1 else _from_version_2(content)
    except (ValueError, ValidationError) as error:
        raise ValueError(f"{path} is damaged: {str(error).rstrip('.')}. {remedy}") from None


def _weights(schema: Schema, coef: Any, intercept: Any) -> dict[str, Any]:
    """Return the entries that hold the columns and their coefficients."""
    columns = [
        {"column": each.column, "kind": "category"} | asdict(each) for each in schema.features
    ]
    return {
        "intercept": np.asarray(intercept, dtype=float).tolist(),
        "coef": dict(zip(schema.names, np.asarray(coef, dtype=float).tolist(), strict=True)),
        "named": schema.named,
        "missing": schema.missing,
        "columns": columns,
    }


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{quote(text)} is not a finite number")
    return number


def _whole(text: str) -> int:
    _finite(text)
    return int(text)


def _require(holds: bool, key: str, expected: str) -> None:
    """Check what an entry's type cannot say."""
    if not holds:
        raise ValueError(f'"{key}" must be {expected}')


def _from_version_2(content: dict[str, Any]) -> SavedModel:
    file = convert(content, _Version2)
    schema = Schema(tuple(map(_feature, file.columns)), file.named, file.missing)
    classes, links = file.classes, ["identity", "log"]
    shape: tuple[int, ...] = ()
    if classes is not None:
        kinds = set(map(type, classes))
        alike = len(kinds) == 1 or kinds == {int, float}
        different = len(set(classes)) == len(classes) >= 2
        _require(alike and different, "classes", "null, or different texts, numbers or booleans")
        links = ["identity", "logit"]
        if len(classes) > 2:
            links, shape = ["identity", "softmax"], (len(classes),)

    def is_weight(value: Any) -> bool:
        return np.shape(value) == shape and bool(np.isfinite(value).all())

    weight = "a finite number for each class" if shape else "a finite number"
    complete = file.coef.keys() == set(schema.names) and all(map(is_weight, file.coef.values()))
    _require(complete, "coef", f"a map from each feature's name to {weight}")
    _require(is_weight(file.intercept), "intercept", weight)
    _require(file.link in links, "link", " or ".join(links))
    coef = np.array([file.coef[name] for name in schema.names])
    intercept = np.array(file.intercept) if shape else file.intercept
    return SavedModel(schema, coef, intercept, classes, file.link, file.about)


def _feature(entry: _Number | _Category) -> Quantity | Categories:
    if isinstance(entry, _Number):
        return Quantity(kind=str(entry.__struct_config__.tag), **structs.asdict(entry))
    size = len(entry.categories)
    _require(len(set(entry.categories)) == size, "categories", "different texts")
    suits = entry.shares is None or (not entry.pooled and len(entry.shares) == size)
    _require(suits, "shares", "null or, without pooling, a number for each category")
    return Categories(**structs.asdict(entry))


def _from_version_1(content: dict[str, Any]) -> SavedModel:
    """Migrate a model whose ``terms`` held each column with its coefficients.

    It knew no medians and no shares, so it still refuses a gap and an unseen category.
    """
    file = convert(content, _Version1)
    names, intercept = {term.column for term in file.terms}, file.intercept
    named = None not in names and len(names) == len(file.terms)
    _require(named or names == {None}, "terms", "of different columns, or all without a name")
    features: list[Quantity | Categories] = []
    coef: list[float] = []
    for j, term in enumerate(file.terms):
        column = f"x{j}" if term.column is None else term.column
        if not isinstance(term.coef, dict):
            features.append(Quantity(column))
            coef.append(term.coef)
            continue
        features.append(Categories(column, tuple(term.coef)))
        values = list(term.coef.values())
        if len(values) == 2:  # Two categories have one feature.
            intercept, values = intercept + values[0], [values[1] - values[0]]
        coef += values
    weights = _weights(Schema(tuple(features), named), coef, intercept)
    link = "logit" if file.has_probabilities else "identity"
    return _from_version_2({**content, **weights, "version": 2, "link": link})
