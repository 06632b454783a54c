import click

from oathkeeper.system.home import Home


# `__main__` runs the hook without click. This entry is for `--help` and completion.
@click.command(epilog="Example: oathkeeper hook generic < event.json")
@click.argument("runtime")
@click.pass_obj
def command(home: Home, runtime: str) -> None:
    """Take one event from a runtime on standard input, and print the answer.

    It never fails. What was wrong with an event shows in `oathkeeper status`.
    """
    from oathkeeper.hook import run

    run(runtime, str(home.config_dir), str(home.state_dir))
