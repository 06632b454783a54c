"""The calls that differ between operating systems.

`posix.py` has them all. A module beside it that is named as in `sys.platform` replaces those that it defines.
The hook pays for every import in these modules.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oathkeeper.system.posix import *  # noqa: F403
else:
    from oathkeeper.system import posix

    try:
        own = __import__(f"oathkeeper.system.{sys.platform}", fromlist=["*"])
    except ModuleNotFoundError:
        own = posix

    def __getattr__(name):
        return getattr(own if hasattr(own, name) else posix, name)
