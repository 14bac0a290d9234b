"""Store a fitted model as JSON, and read it back.

A file holds only what prediction needs, so it does not depend on how the estimators work. Every
later release must still read each version: tests/released keeps samples.
"""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from rwp import __version__
from rwp._files import replacing
from rwp.data.sample import MAX_FEATURES
from rwp.io.saved_model import SavedModel
from rwp.io.schema import Categories, Quantity, Schema

FORMAT, FORMAT_VERSION = "rwp-model", 2
MAX_BYTES = 50_000_000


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
    except (TypeError, ValueError) as error:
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
        content = json.loads(text)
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
        _entry(content, "version", lambda v: type(v) is int and v >= 1, "a positive integer")
        return _from_version_1(content) if version == 1 else _from_version_2(content)
    except ValueError as error:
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
        "missing": list(schema.missing),
        "columns": json.loads(json.dumps(columns)),  # With lists for tuples.
    }


def _entry(content: Mapping[str, Any], key: str, holds: Callable[[Any], Any], expected: str) -> Any:
    if key not in content or not holds(content[key]):
        raise ValueError(f'"{key}" must be {expected}')
    return content[key]


def _from_version_2(content: Mapping[str, Any]) -> SavedModel:
    classes = _entry(
        content, "classes", _are_classes, "null, or different texts, numbers or booleans"
    )
    width = len(classes) if classes and len(classes) > 2 else None
    links = ["identity", *(["logit", *["softmax"] * bool(width)] if classes else ["log"])]
    columns = _entry(content, "columns", _are_objects, "a list of objects")
    schema = Schema(
        tuple(map(_feature, columns)),
        _entry(content, "named", _is_flag, "true or false"),
        tuple(_entry(content, "missing", _are_texts, "a list of texts")),
    )

    def is_weight(value: Any) -> bool:
        return _is_number(value) if width is None else _are_numbers(value, width)

    def is_coef(value: Any) -> bool:
        return (
            isinstance(value, dict)
            and value.keys() == set(schema.names)
            and all(map(is_weight, value.values()))
        )

    weight = "a finite number" if width is None else "a finite number for each class"
    coef = _entry(content, "coef", is_coef, f"a map from each feature's name to {weight}")
    intercept = _entry(content, "intercept", is_weight, weight)
    return SavedModel(
        schema,
        np.array([coef[name] for name in schema.names], dtype=float),
        intercept if width is None else np.array(intercept, dtype=float),
        classes and tuple(classes),
        _entry(content, "link", links.__contains__, " or ".join(links)),
        _entry(content, "about", lambda value: isinstance(value, dict), "an object"),
    )


def _feature(entry: Mapping[str, Any]) -> Quantity | Categories:
    kinds = ("number", "date", "duration", "category")
    column = _entry(entry, "column", _is_text, "text")
    if (kind := _entry(entry, "kind", kinds.__contains__, " or ".join(kinds))) != "category":
        return Quantity(
            column,
            kind,
            _entry(entry, "fill", lambda v: v is None or _is_number(v), "null or a finite number"),
            _entry(entry, "indicator", _is_flag, "true or false"),
            _entry(entry, "unit", _is_text, "text"),
            _entry(entry, "date_order", (None, "dmy", "mdy").__contains__, "null, dmy or mdy"),
        )
    words = _entry(
        entry, "categories", _are_categories, f"at most {MAX_FEATURES:,} different texts"
    )
    pooled = _entry(entry, "pooled", _is_flag, "true or false")
    shares = _entry(
        entry,
        "shares",
        lambda value: value is None or (not pooled and _are_numbers(value, len(words))),
        "null or, without pooling, a number for each category",
    )
    return Categories(column, tuple(words), pooled, shares and tuple(shares))


def _from_version_1(content: Mapping[str, Any]) -> SavedModel:
    """Migrate a model whose ``terms`` held each column with its coefficients.

    It knew no medians and no shares, so it still refuses a gap and an unseen category.
    """
    terms = _entry(
        content, "terms", _are_terms, "a list of different columns, each with a finite coef"
    )
    intercept = _entry(content, "intercept", _is_number, "a finite number")
    logistic = _entry(content, "has_probabilities", _is_flag, "true or false")
    features: list[Quantity | Categories] = []
    coef: list[float] = []
    for j, term in enumerate(terms):
        column, weights = f"x{j}" if term["column"] is None else term["column"], term["coef"]
        if not isinstance(weights, dict):
            features.append(Quantity(column))
            coef.append(weights)
            continue
        features.append(Categories(column, tuple(weights)))
        values = list(weights.values())
        if len(values) == 2:  # Two categories have one feature.
            intercept, values = intercept + values[0], [values[1] - values[0]]
        coef += values
    schema = Schema(tuple(features), named=terms[0]["column"] is not None)
    link = "logit" if logistic else "identity"
    return _from_version_2({**content, **_weights(schema, coef, intercept), "link": link})


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool)


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


def _are_numbers(value: Any, length: int) -> bool:
    return isinstance(value, list) and len(value) == length and all(map(_is_number, value))


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _are_texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_text, value))


def _are_categories(value: Any) -> bool:
    return _are_texts(value) and 0 < len(set(value)) == len(value) <= MAX_FEATURES


def _are_classes(value: Any) -> bool:
    if not isinstance(value, list):
        return value is None
    alike = all(map(_is_number, value)) or set(map(type, value)) in ({str}, {bool})
    return alike and len(set(value)) == len(value) >= 2


def _are_terms(value: Any) -> bool:
    if not _are_objects(value) or not all({"column", "coef"} <= term.keys() for term in value):
        return False
    names = [term["column"] for term in value]
    named = all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    coefs = [term["coef"] for term in value]
    groups = [list(coef.values()) if isinstance(coef, dict) else [coef] for coef in coefs]
    finite = all(group and all(map(_is_number, group)) for group in groups)
    return finite and (named or names == [None] * len(names))
