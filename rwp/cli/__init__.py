"""The `rwp` command.

Commands import the numerical libraries only when they run, so that `--help` answers at once.
"""

import click

from rwp import __version__
from rwp.cli.audit import audit
from rwp.cli.console import Group
from rwp.cli.coverage import coverage
from rwp.cli.evaluate import evaluate
from rwp.cli.fit import fit
from rwp.cli.plan import plan
from rwp.cli.predict import predict
from rwp.cli.profile import profile
from rwp.cli.radius import radius
from rwp.cli.scaling import scaling


@click.group(
    cls=Group,
    commands=[audit, coverage, evaluate, fit, plan, predict, profile, radius, scaling],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="rwp")
def main() -> None:
    """Learn from a few labeled rows and many unlabeled ones, robustly.

    Give a table in which the target is left empty in the unlabeled rows, or try an example:

    \b
      rwp fit data.csv --target price --save model.json
      rwp evaluate data.csv --target price
      rwp predict model.json new.csv
      rwp fit --example diabetes
    """
