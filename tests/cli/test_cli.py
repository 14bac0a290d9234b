"""The commands report what the library computes, and answer a mistake with one message."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rwp
from rwp.cli import main, options
from rwp.cli.examples import Comparison, load_example
from rwp.cli.options import EXAMPLES
from rwp.costs import COSTS
from rwp.losses import LOSSES
from rwp.radius.methods import METHODS

FEW_DRAWS = ("--n-resamples", 99)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_json(*arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout, parse_constant=lambda name: pytest.fail(f"{name} in JSON"))


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(50, 10, 150), "dose": rng.normal(0, 0.1, 150)})
    frame["y"] = 3 + 0.2 * frame["age"] - 10 * frame["dose"] + rng.normal(size=150)
    frame.loc[frame.index % 3 > 0, "y"] = np.nan
    return frame


@pytest.fixture
def saved(tmp_path):
    def saved(frame):
        frame.to_csv(tmp_path / "data.csv", index=False)
        return tmp_path / "data.csv", "--target", "y"

    return saved


def test_help_loads_no_numerical_library():
    code = (
        "import sys; from rwp.cli import main\n"
        "for name in main.commands: main([name, '--help'], standalone_mode=False)\n"
        "sys.exit(sorted({'numpy', 'pandas', 'sklearn', 'numba', 'pyarrow'} & {*sys.modules}) or 0)"
    )
    result = subprocess.run([sys.executable, "-X", "utf8", "-c", code], capture_output=True)
    assert result.returncode == 0, result.stderr
    assert b"--target" in result.stdout


def test_the_options_offer_every_loss_cost_and_method():
    # Monte Carlo needs a data model, which only Python can give.
    assert {*options.RADIUS_METHODS, "monte_carlo"} == set(METHODS)
    assert (set(options.LOSSES), set(options.COSTS)) == (set(LOSSES), set(COSTS))


def test_radius_zero_is_least_squares_in_the_users_units(frame, saved):
    result = run_json("fit", *saved(frame), "--radius", 0)
    labeled = frame.dropna()
    expected = np.linalg.lstsq(labeled[["age", "dose"]].assign(one=1.0), labeled["y"])[0]
    assert list(result["coef"]) == ["age", "dose"]
    assert [*result["coef"].values(), result["intercept"]] == pytest.approx(expected, rel=1e-5)
    assert (result["n_labeled"], result["n_unlabeled"], result["selection"]) == (50, 100, None)


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ([], {}),
        (["--no-intercept"], {"fit_intercept": False}),
        (["--no-standardize"], {"standardize": False}),
        (["--support", "free"], {"support": "free"}),
        (["--cost", "euclidean"], {"cost": "euclidean"}),
        (["--cost", "sqcityblock", "--loss", "huber"], {"cost": "sqcityblock", "loss": "huber"}),
        (["--loss", "huber", "--huber-threshold", 0.5], {"loss": rwp.HuberLoss(0.5)}),
        (["--confidence-level", 0.8, "--seed", 3], {"confidence_level": 0.8, "random_state": 3}),
    ],
)
def test_both_commands_agree_with_the_estimator(frame, saved, flags, settings):
    model = rwp.SSLDRORegressor("rwp", ridge=0.1, n_resamples=99, **{"random_state": 0} | settings)
    model.fit(frame[["age", "dose"]], frame["y"])
    fitted = run_json("fit", *saved(frame), *FEW_DRAWS, *flags, "--radius=rwp", "--ridge", 0.1)
    chosen = run_json("radius", *saved(frame), *FEW_DRAWS, *flags, "--ridge", 0.1)
    assert [fitted["radius"], chosen["radius"]] == pytest.approx([model.radius_] * 2, rel=1e-6)
    assert list(fitted["coef"].values()) == pytest.approx(model.coef_, rel=1e-6)
    assert fitted["solution"]["gap"] < 1e-5


def test_the_ridge_can_be_chosen_beside_a_given_radius(frame, saved):
    model = rwp.SSLDRORegressor(0.01, ridge="auto").fit(frame[["age", "dose"]], frame["y"])
    result = run_json("fit", *saved(frame), "--radius", 0.01, "--ridge", "auto")
    assert result["ridge"] == pytest.approx(model.ridge_)
    assert result["tuning"]["chosen"] == ["ridge"]


def test_free_support_needs_no_pool_and_reports_its_own_default_cost(frame, saved):
    table = saved(frame.dropna().assign(y=lambda rows: rows["y"] > 13))
    for command in "fit", "radius":
        result = run(command, *table, "--support", "free", "--json")
        assert "Warning" not in result.stderr
        assert json.loads(result.stdout).items() >= {"support": "free", "cost": "euclidean"}.items()


def test_the_radius_comes_with_the_dimension_and_its_rate(frame, saved):
    frame["twice"] = 2 * frame["age"]
    selection = run_json("radius", *saved(frame), *FEW_DRAWS)["selection"]
    assert round(selection["intrinsic_dimension"]) == 2
    assert selection["rate"] == min(1, 1 / 2 + 3 / (2 * selection["intrinsic_dimension"] + 2))


def test_both_commands_agree_with_a_text_feature(frame, saved):
    frame["site"] = np.random.default_rng(1).choice(["north", "south", "west"], len(frame))
    fitted = run_json("fit", *saved(frame), "--radius", "rwp", *FEW_DRAWS)
    chosen = run_json("radius", *saved(frame), *FEW_DRAWS)
    assert list(fitted["coef"])[2:] == ["site=north", "site=south", "site=west"]
    assert fitted["radius"] == chosen["radius"]


def test_the_coefficients_point_to_the_positive_class(frame, saved):
    frame["y"] = (frame["y"] > 13).map({True: "yes", False: "no"}).where(frame["y"].notna())
    result = run_json("fit", *saved(frame), "--radius", 0.01)
    assert (result["task"], result["classes"]) == ("classification", ["no", "yes"])
    assert result["coef"]["age"] > 0 > result["coef"]["dose"]


def test_one_coefficient_and_the_intervals_are_the_librarys_in_the_files_units(frame, saved):
    X, draws = frame[["age", "dose"]], {"n_resamples": 99, "rng": 0}
    spread = X.std(ddof=0)
    test = rwp.profile_test(X / spread, frame["y"], {"dose": -9 * spread["dose"]}, **draws)
    table = rwp.confidence_intervals(X / spread, frame["y"], **draws)
    arguments = "profile", *saved(frame), *FEW_DRAWS, "--coef=dose=-9", "--intervals"
    found = run_json(*arguments)
    assert (found["pvalue"], found["refitted"]) == (test.pvalue, ["age"])
    assert found["intervals"]["upper"] == pytest.approx(dict(table["upper"] / spread), rel=1e-3)
    assert "each for one coefficient alone" in run(*arguments).stdout


def test_the_profile_is_the_librarys_in_the_files_units(frame, saved):
    X, spread = frame[["age", "dose"]], frame[["age", "dose"]].std(ddof=0).to_numpy()
    draws = {"n_resamples": 99, "rng": 0}
    test = rwp.profile_test(X / spread, frame["y"], [0.2, -10] * spread, **draws)
    region = rwp.confidence_region(X / spread, frame["y"], **draws)
    listed = run_json("profile", *saved(frame), *FEW_DRAWS, "--coef", "0.2,-10", "--region")
    named = run_json("profile", *saved(frame), *FEW_DRAWS, "--coef=Dose=-10", "--coef=age=.2")
    for result in listed, named:
        assert (result["statistic"], result["pvalue"]) == pytest.approx(
            (test.statistic, test.pvalue)
        )
    assert list(listed["region"]["upper"].values()) == pytest.approx(
        region.upper / spread, rel=1e-3
    )
    assert "p-value  0.01 " in run("profile", *saved(frame), *FEW_DRAWS).stdout


def test_the_radius_can_come_from_a_law(frame, saved):
    result = run_json("radius", *saved(frame), "--method", "finite_law", "--no-standardize")
    expected = rwp.select_radius(frame[["age", "dose"]], frame["y"], method="finite_law", rng=0)
    assert result["radius"] == pytest.approx(expected.radius, rel=1e-6)


def test_the_quantile_loss_leaves_its_share_of_labels_below_the_fit(frame, saved):
    result = run_json("fit", *saved(frame), "--radius", 0, "--loss=quantile", "--quantile", 0.8)
    rows = frame.dropna()
    errors = rows["y"] - rows[["age", "dose"]] @ pd.Series(result["coef"]) - result["intercept"]
    assert (errors < -1e-4).mean() <= 0.8 <= (errors < 1e-4).mean()


def test_the_task_can_be_set(frame, saved):
    frame["y"] = np.sign(frame["y"] - 13)
    result = run_json("fit", *saved(frame), "--radius", 0.01, "--task", "regression")
    assert (result["task"], result["classes"]) == ("regression", None)


def test_an_infinite_radius_stays_strict_json(saved):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(14, 9)), columns=[*"abcdefgh", "y"])
    frame["y"] = (frame["y"] > 0).astype(float).where(frame.index < 13)
    options = (*saved(frame), *FEW_DRAWS, "--ridge", 10)
    result = run_json("radius", *options)
    assert (result["radius"], result["radius_is_infinite"]) == (None, True)
    assert result["selection"]["notes"]
    region = run_json("profile", *options, "--region")["region"]
    assert {region["radius"], *region["lower"].values(), *region["upper"].values()} == {None}
    result = run_json("fit", *saved(frame), "--radius", "inf", "--ridge", 1)
    assert (result["radius"], result["radius_is_infinite"]) == (None, True)


def test_the_report_says_what_was_read_and_found(frame, saved):
    fitted = run("fit", *saved(frame), *FEW_DRAWS, "--radius=rwp").stdout
    chosen = run("radius", *saved(frame), *FEW_DRAWS).stdout
    for text in "50 labeled, 100 unlabeled", "regression of 'y'", "δ*", "standardised":
        assert text in fitted
        assert text in chosen
    assert "gap" in fitted


def test_an_empty_model_is_explained_once(frame, saved):
    frame["y"] = np.resize([0.0, 1.0, 2.0, np.nan, np.nan], len(frame))
    arguments = "fit", *saved(frame), *FEW_DRAWS, "--radius=rwp"
    for result in run(*arguments), run(*arguments, "--json"):
        text = result.stderr + result.stdout.partition("{")[0]
        assert " ".join(text.split()).count("past the null radius") == 1
    assert "past the null radius" in run("fit", *saved(frame), "--radius=100").stdout


def test_a_warning_is_a_plain_line_on_stderr(frame, saved):
    result = run("fit", *saved(frame.dropna()), "--radius", 0.01, "--json")
    assert result.stderr.startswith("Warning: every row is labeled")
    assert "UserWarning" not in result.stderr
    assert json.loads(result.stdout)["n_unlabeled"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit", "--example"),
        ("fit FILE", "--target"),
        ("fit absent.csv --target y", "does not exist"),
        ("radius FILE --target z", "no column 'z'"),
        ("fit FILE --example diabetes", "--example takes no FILE"),
        ("fit FILE --target y --radius -1", "--radius"),
        ("fit FILE --target y --radius nan", "--radius"),
        ("fit FILE --target y --radius big", "--radius"),
        ("fit FILE --target y --ridge inf", "--ridge"),
        ("fit FILE --target y --ridge cv", "or auto"),
        ("fit FILE --target y --support free --plot fit.png", "needs --support pool"),
        ("fit FILE --target y --support free --cost graph", "needs a norm"),
        ("fit FILE --target y --confidence-level 95", "--confidence-level"),
        ("fit FILE --target y --encoding klingon", "--encoding"),
        ("fit FILE --target y --delimiter ;;", "--delimiter"),
        ("fit FILE --target y --drop height", "no column 'height'"),
        ("fit FILE --target y --drop age,dose", "once for each column"),
        ("fit FILE --target y --drop doses", "Did you mean 'dose'?"),
        ("fit FILE --target Dosse", "Did you mean 'dose'?"),
        ("fit FILE --target y --task classification", "not all whole"),
        ("fit FILE --target y --loss hinge", "not all whole"),
        ("fit --example diabetes --loss hinge", "is for classification"),
        ("fit FILE --target y --quantile 0.9", "needs --loss quantile"),
        ("profile FILE --target y --loss absolute", "differentiable"),
        ("profile FILE --target y --coef 1", "got 1 value"),
        ("profile FILE --target y --coef 1,nan", "not a number up to"),
        ("profile FILE --target y --coef height=1", "not NAME=VALUE"),
        ("profile FILE --target y --coef age=1 --coef age=2", "twice"),
        ("fit FILE --target y --save absent/model.json", "no folder"),
        ("fit FILE --target y --save FILE", "must end in .json"),
        ("predict FILE FILE", "not an rwp model"),
    ],
)
def test_a_mistake_gives_one_message(frame, saved, arguments, message):
    path = saved(frame)[0]
    result = run(*(path if word == "FILE" else word for word in arguments.split()), "--json")
    assert result.exit_code != 0
    assert result.stdout == ""
    assert result.stderr.count("Error:") == 1
    assert message in result.stderr.partition("Error:")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("radius --n-resamples 5", "--n-resamples 5 is too few for --confidence-level 0.95."),
        ("radius --support free --method limit_law", "--support free has only --method bootstrap"),
        ("radius --method limit_law --cost euclidean", "--method bootstrap"),
        ("fit --support free --cost euclidean", "With --support free,"),
        ("fit --radius rwp --loss quantile", "--loss quantile has a kink"),
    ],
)
def test_wrong_options_exit_with_2_in_the_commands_spelling(frame, saved, arguments, message):
    result = run(*arguments.split(), *saved(frame))
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_users_text_is_not_respelt(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seed=7").mkdir()
    frame.to_csv("seed=7/n_resamples.csv", index=False)
    result = run("fit", "seed=7/n_resamples.csv", "--target", "skip_rows")
    assert result.exit_code == 1
    assert "n_resamples.csv has no column 'skip_rows'" in result.stderr.partition("seed=7")[2]


def test_arguments_are_not_expanded_on_windows(monkeypatch):
    given = {}
    monkeypatch.setattr("click.Command.main", lambda *_, **options: given.update(options))
    main()
    assert given == {"windows_expand_args": False}


def run_process(*arguments, check="0", **streams):
    code = f"import sys\nfrom rwp.cli import main\nmain(standalone_mode=False)\nsys.exit({check})"
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], **streams)


def test_a_closed_pipe_costs_no_file(frame, saved, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    outputs = "--save", tmp_path / "m.json", "--plot", tmp_path / "p.svg"
    options = "--radius=0.01", "--n-resamples=19"
    run_process("fit", *saved(frame), *options, *outputs, stdout=writer, stderr=writer)
    os.close(writer)
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "m.json", "p.svg"}


def test_radius_prints_under_cp1252_and_loads_no_scikit_learn(frame, saved):
    table = saved(frame.assign(site=["a", "b", None] * 50, day="2024-01-31"))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    check = "'sklearn' in sys.modules"
    result = run_process(
        "radius", *table, *FEW_DRAWS, check=check, capture_output=True, env=environment
    )
    assert result.returncode == 0, result.stderr
    assert b"null radius" in result.stdout


def test_a_refusal_by_the_library_gives_one_message(frame, saved):
    result = run("radius", *saved(frame.head(7)), "--method", "finite_law")
    assert result.exit_code == 1
    assert "labeled" in result.stderr.partition("Error:")[2]


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_reports_its_true_error_on_the_hidden_labels(name):
    result = run_json("fit", "--example", name, "--radius", 0.05, "--ridge", 0.01, "--seed", 2)
    X, y, truth, task = load_example(name, 2)
    X, truth = X[y.isna()], truth[y.isna()]
    score = X @ pd.Series(result["coef"]) + result["intercept"]
    if task == "regression":
        losses = (truth - score) ** 2
    else:
        losses = np.logaddexp(0, np.where(truth == result["classes"][1], -score, score))
    errors = result["hidden_labels"]
    assert errors["n_hidden"] == result["n_unlabeled"] > result["n_labeled"]
    assert errors["robust"] == pytest.approx(losses.mean())
    assert errors["tuned_ridge"] < errors["intercept_only"]


def test_a_classifier_without_probabilities_is_judged_by_its_error_rate():
    result = run_json("fit", "--example=breast-cancer", "--loss=hinge", "--radius=0", "--ridge=.1")
    X, y, truth, _ = load_example("breast-cancer", 0)
    positive = X @ pd.Series(result["coef"]) + result["intercept"] > 0
    wrong = positive != (truth == result["classes"][1])
    assert result["hidden_labels"]["robust"] == pytest.approx(wrong[y.isna()].mean())


def test_the_diabetes_example_has_a_useful_radius():
    result = run_json("fit", "--example", "diabetes", "--radius=rwp")
    assert 0 < result["radius"] < result["selection"]["null_radius"]
    assert result["hidden_labels"]["robust"] < result["hidden_labels"]["intercept_only"]


@pytest.mark.parametrize(
    ("error", "verdict"), [(1.2, "20% higher"), (0.9, "10% lower"), (1.001, "about the same")]
)
def test_the_comparison_admits_a_loss(error, verdict):
    assert verdict in Comparison("log-loss", 10, error, 1.0, 2.0).summary()
