"""A file that is awaited: until it exists, or until it holds some text. None of its content is passed on."""

import os
import re
import stat
import threading

from oathkeeper import watch
from oathkeeper.config import Settings
from oathkeeper.lang.progress import says
from oathkeeper.model.records import Seen, Sight, Target, Watch
from oathkeeper.model.text import one_line

BYTES_A_LOOK = 64 * 2**20
PIECE_BYTES = 2**20

_ABSENT = Sight(Seen.RUNNING, "not there yet")
_WITHOUT = Sight(Seen.RUNNING, "does not hold that text yet")
_PATH = re.compile(r"`([^`\n]*[./][^`\n]*)`|(?<![\w:/.~-])((?:~|\.{1,2})?[\w.@+/-]*[./][\w@+-]*\w)(?![\w/:])")
_WANTED = re.compile(r'\s*(?:["“`\']([^"”`\'\n]{1,200})["”`\']|([A-Z][A-Z_ ]*[A-Z])\b)')


def named(path: str, contains: str | None, folder: str | None) -> Watch:
    whole = os.path.normpath(os.path.join(folder or "", os.path.expanduser(path)))
    label = f"file {one_line(whole, 200)}" + (f", for “{one_line(contains, 60)}”" if contains else "")
    target = Target(watcher="file", details={"path": whole, "contains": contains or None})
    if not os.path.isabs(whole):
        return Watch.unseen(label, "its folder is not known; give a whole path, or send `cwd`")
    return Watch(target=target, label=label, state=Seen.RUNNING, is_product=True)


def recognise(clues: watch.Clues) -> list[Watch]:
    """Much else has a dot in it, so the words must say that it is to appear, or what it is to say."""
    awaited = clues.awaited
    for found in _PATH.finditer(awaited):
        path, after = found[1] or found[2], awaited[found.end() :]
        verb = says("holding", after[:30])
        wanted = verb and _WANTED.match(after, verb.end())
        contains = (wanted[1] or wanted[2]) if wanted else None
        is_awaited = says("appearing", after[:40]) or ("/" in path and not after.strip(" .。"))
        if not (contains or is_awaited) or "\0" in path:
            continue
        each = named(path, contains, clues.folder)
        whole = str(each.target.details["path"]) if each.target else ""
        # One that is there already, or has no folder here, is not what the agent sees.
        if (
            os.path.isfile(whole)
            if contains
            else (os.path.isdir(os.path.dirname(whole)) and not os.path.exists(whole))
        ):
            return [each]
    return []


class Watcher(watch.Watcher):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._path = str(target.details["path"])
        self._wanted = str(target.details["contains"] or "").encode(errors="replace")
        self._stamp = (0, 0, 0)
        """The inode, size and time of what has been searched."""
        self._edge = b""
        """The bytes at the end of that, which show whether the file has only grown since."""
        self._lock = threading.Lock()

    def look(self, settings: Settings) -> Sight:
        try:
            found = os.stat(self._path)
            if not self._wanted:
                return Sight(Seen.ENDED, "it is there")
            if not stat.S_ISREG(found.st_mode):  # Opening a pipe or a device would block.
                return Sight(Seen.UNSEEN, "it is not an ordinary file")
            if (found.st_ino, found.st_size, found.st_mtime_ns) == self._stamp:
                return _WITHOUT
            with self._lock:
                return Sight(Seen.ENDED, "it holds that text") if self._search(found) else _WITHOUT
        except (FileNotFoundError, NotADirectoryError):
            return _ABSENT
        except OSError as error:
            return Sight(Seen.UNSEEN, f"it cannot be read ({error.strerror}); check its permissions")

    def _search(self, found: os.stat_result) -> bool:
        """Goes on where the last look stopped, unless the file is small or was written anew."""
        inode, done, _ = self._stamp
        with open(self._path, "rb") as file:
            file.seek(max(done - len(self._edge), 0))
            has_grown = (
                inode == found.st_ino and done > PIECE_BYTES and file.read(len(self._edge)) == self._edge
            )
            done, edge = (done, self._edge) if has_grown else (file.seek(0), b"")
            last = min(found.st_size, done + BYTES_A_LOOK)
            while done < last and (piece := file.read(min(PIECE_BYTES, last - done))):
                if self._wanted in edge + piece:
                    return True
                done, edge = done + len(piece), (edge + piece)[-len(self._wanted) - 64 :]
        self._stamp, self._edge = (found.st_ino, done, found.st_mtime_ns), edge
        return False
