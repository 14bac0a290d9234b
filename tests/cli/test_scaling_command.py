"""`rwp scaling`."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from rwp.cli import main


def command(out, *extra):
    study = ["--dims", "1", "--sizes", "20,40", "--replications", "80", "--quiet"]
    return CliRunner().invoke(main, ["scaling", *study, "--out", str(out), *extra])


def test_command_writes_the_same_table_however_it_is_run(tmp_path):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    first = command(whole)
    assert first.exit_code == 0, first.output
    exponent = pd.read_csv(whole / "exponents.csv")["exponent"][0]
    assert f"{exponent:.3f}" in first.stdout
    assert (whole / "quantiles.png").read_bytes().startswith(b"\x89PNG")
    assert (whole / "exponents.pdf").read_bytes().startswith(b"%PDF")

    assert "too few replications" in command(parts, "--replications", "10").stdout
    resumed = command(parts, "--jobs", "2", "--json")
    assert "Reused 20 draws" in resumed.stderr
    assert json.loads(resumed.stdout)["exponents"][0]["exponent"] == pytest.approx(exponent)
    assert (parts / "quantiles.csv").read_bytes() == (whole / "quantiles.csv").read_bytes()

    refused = command(whole, "--gamma", "3")
    assert refused.exit_code == 1
    assert "gamma is 2 there and 3 here" in refused.stderr


@pytest.mark.parametrize("bad", [("--dims", "1,x"), ("--sizes", "0"), ("--jobs", "0")])
def test_command_refuses_bad_input_before_writing(tmp_path, bad):
    result = command(tmp_path / "out", *bad)
    assert result.exit_code != 0
    assert "Error:" in result.stderr
    assert not (tmp_path / "out").exists()
