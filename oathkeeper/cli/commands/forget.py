import click

from oathkeeper.cli.output import say
from oathkeeper.system.home import Home


@click.command(epilog="Example: oathkeeper forget standup.vtt")
@click.argument("conversation", metavar="CONVERSATION")
@click.pass_obj
def command(home: Home, conversation: str) -> None:
    """Remove all that is kept of an imported conversation.

    Name it by its id, or by the file or folder that it came from. The file itself is left alone.
    """
    from oathkeeper.commitments.keeping import forget
    from oathkeeper.commitments.wording import counted
    from oathkeeper.ledger.ledger import Ledger

    conversations, commitments = forget(Ledger(home).store, conversation)
    say(f"Forgot {counted(conversations, 'conversation')} with {counted(commitments, 'commitment')}.")
