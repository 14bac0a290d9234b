"""Every public name stands alone under help(). The examples themselves run as doctests."""

import dataclasses
import inspect
import re

import pytest

import rwp

# Users receive these and never build them.
RESULTS = {"RadiusForecast", "ConfidenceRegion", "Draws", "ProfileLaw", "RadiusPath", "SavedModel"}
RESULTS |= {name for name in rwp.__all__ if name.endswith("Result")}


def sections(subject):
    """Return the text under each heading of the subject's own docstring."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(subject.__doc__), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def entries(section):
    """Return the names that a section lists."""
    heads = re.findall(r"^(\*{0,2}\w+(?:, \w+)*)(?: :.*)?$", section, flags=re.M)
    return {name.lstrip("*") for head in heads for name in head.split(", ")}


@pytest.mark.parametrize("name", rwp.__all__)
def test_a_public_name_stands_alone(name):
    subject = getattr(rwp, name)
    text, found = subject.__doc__, sections(subject)
    assert not text.startswith(f"{name}("), "a dataclass's stand-in for a docstring"
    assert not re.search(r"\b[Aa]s (in|for) `", text), "refers elsewhere for its meaning"
    assert not re.search(r"^ *\{[\w, ]+\}$", text, flags=re.M), "shared text is not filled in"
    assert "getfixture" not in text, "the example runs only under pytest"
    if inspect.isclass(subject) and issubclass(subject, Exception):
        return
    if name in RESULTS:
        fields = {each.name for each in dataclasses.fields(subject) if each.name[0] != "_"}
        assert fields <= entries(found["Attributes"])
        return
    assert entries(found.get("Parameters", "")) == set(inspect.signature(subject).parameters)
    assert ">>> " in found["Examples"]
    if inspect.isfunction(subject) and subject.__annotations__["return"] not in (None, "None"):
        assert "Returns" in found or "Yields" in found
