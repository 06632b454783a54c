import click

from oathkeeper.cli.oath_ids import id_argument, warn_if_held
from oathkeeper.cli.output import say
from oathkeeper.model.text import one_line
from oathkeeper.system.home import Home
from oathkeeper.views import times


@click.command(epilog='Example: oathkeeper snooze 3f9a "in 2 hours"')
@id_argument
@click.argument("when", nargs=-1)
@click.pass_obj
def command(home: Home, oath_id: str, when: tuple[str, ...]) -> None:
    """Put an oath's wake off until another time.

    WHEN may be "in 2 hours", "45m", "16:30", "tomorrow at 9" or an ISO time. Without it, an hour.
    """
    from oathkeeper.ledger.ledger import Ledger

    ledger = Ledger(home)
    zone, now = ledger.settings.zone, ledger.clock()
    until = times.read_time(" ".join(when) if when else times.USUAL_SNOOZE, now.astimezone(zone))
    oath = ledger.snooze(oath_id, until).oath
    when_due = times.local_and_relative(until, zone, now)
    say(f"Snoozed until {when_due}: {oath.id} {one_line(oath.promise.text, 100)}")
    warn_if_held(home, ledger.paused)
