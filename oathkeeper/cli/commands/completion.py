import os

import click

from oathkeeper.model.errors import OathkeeperError

SHELLS = ("bash", "zsh", "fish")


@click.command(epilog='Example: eval "$(oathkeeper completion bash)"')
@click.argument("shell", required=False, type=click.Choice(SHELLS))
@click.pass_context
def command(context: click.Context, shell: str | None) -> None:
    """Print the script for tab completion in your shell.

    It completes commands, options, oath ids and settings. Add the line for your shell:

    \b
    ~/.bashrc                   eval "$(oathkeeper completion bash)"
    ~/.zshrc, after compinit    eval "$(oathkeeper completion zsh)"
    ~/.config/fish/config.fish  oathkeeper completion fish | source
    """
    from click.shell_completion import get_completion_class

    shell = shell or os.path.basename(os.environ.get("SHELL", ""))
    completer = get_completion_class(shell) if shell in SHELLS else None
    if completer is None:
        raise OathkeeperError("Name your shell: `oathkeeper completion bash`, `zsh` or `fish`.")
    click.echo(completer(context.find_root().command, {}, "oathkeeper", "_OATHKEEPER_COMPLETE").source())
