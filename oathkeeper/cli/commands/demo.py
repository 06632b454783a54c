import textwrap
import time

import click

from oathkeeper.cli.output import say


@click.command(epilog="Example: oathkeeper demo")
@click.option("--seconds", type=click.IntRange(2, 600), default=10, help="How long the build takes.")
def command(seconds: int) -> None:
    """Watch a promise being kept, with no account or key."""
    from oathkeeper.cli import demo

    started = time.monotonic()

    def show(speaker: str, text: str) -> None:
        say()
        if speaker:
            say(f"{time.monotonic() - started:4.0f} s  {speaker}", "cyan")
        for line in text.splitlines():
            say(textwrap.fill(line, 100, initial_indent=" " * 8, subsequent_indent=" " * 8))

    say("The hook, daemon, store and webhook are real, in a scratch home that is removed afterwards.")
    say("The agent is a stand-in: a small script, not a language model.")
    demo.run(show, seconds)
    say("\nTo do this for your own agents: oathkeeper install", "green")
