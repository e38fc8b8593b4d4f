"""The Typer application and its list of commands."""

from typing import Annotated
lazy from importlib.metadata import version

import typer

from maxboot.cli.commands.changepoints import run_changepoints
from maxboot.cli.commands.covariances import run_covariances
from maxboot.cli.commands.demo import run_demo
from maxboot.cli.commands.density import run_density
from maxboot.cli.commands.features import run_features
from maxboot.cli.commands.hidden_markov import run_hidden_markov
from maxboot.cli.commands.linear import run_linear
from maxboot.cli.commands.means import run_means
from maxboot.cli.commands.regress import run_regress
from maxboot.cli.commands.screen import run_screen
from maxboot.cli.commands.smooth import run_smooth
from maxboot.cli.runner import register_command

application = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print("maxboot", version("maxboot"))
        raise typer.Exit


@application.callback()
def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Simultaneous inference and model selection under non-Gaussian, heteroscedastic noise."""


register_command(application, "regress", run_regress)
register_command(application, "means", run_means)
register_command(application, "linear", run_linear)
register_command(application, "screen", run_screen)
register_command(application, "covariances", run_covariances)
register_command(application, "smooth", run_smooth)
register_command(application, "density", run_density)
register_command(application, "changepoints", run_changepoints)
register_command(application, "hidden-markov", run_hidden_markov)
register_command(application, "features", run_features)
register_command(application, "demo", run_demo)
