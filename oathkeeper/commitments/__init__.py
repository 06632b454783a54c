"""What people have promised each other: captured from transcripts, and read back by person."""

from oathkeeper.commitments.citing import Citation, cite
from oathkeeper.commitments.importing import Imported, import_omi
from oathkeeper.commitments.keeping import complete, purge
from oathkeeper.commitments.query import get_commitments
from oathkeeper.commitments.schema import TOOL_DESCRIPTION, Commitments, Query

__all__ = [
    "TOOL_DESCRIPTION",
    "Citation",
    "Commitments",
    "Imported",
    "Query",
    "cite",
    "complete",
    "get_commitments",
    "import_omi",
    "purge",
]
