"""The `oathkeeper` command. The hook runs on every turn, so it is picked out before anything is imported."""

import sys

_HOME_OPTIONS = ("--config-dir", "--state-dir")


def main() -> None:
    arguments = sys.argv[1:]
    folders = {}
    while len(arguments) > 1 and arguments[0] in _HOME_OPTIONS:
        folders[arguments[0]] = arguments[1]
        arguments = arguments[2:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from oathkeeper.hook import run

        run(arguments[1] if len(arguments) > 1 else "", *map(folders.get, _HOME_OPTIONS))
    else:
        import gc

        from oathkeeper.cli import cli

        try:
            cli(prog_name="oathkeeper")
        finally:
            gc.freeze()  # Collecting at the exit would be a tenth of the time that `list` takes.


if __name__ == "__main__":
    main()
