"""Writes out the longest copy of each conversation that a repository's Entire checkpoints hold.

python -m benchmarks.checkpoints GIT_DIR FOLDER
"""

import argparse
import re
import subprocess
from pathlib import Path

_CODEX_ID = re.compile(rb'"type": ?"session_meta".{0,60}?"id": ?"([\w-]+)"')
_CLAUDE_ID = re.compile(rb'"sessionId": ?"([\w-]+)"')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("git_dir", help="of a clone made with --mirror")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    def git(*command: str) -> bytes:
        return subprocess.run(["git", "--git-dir", arguments.git_dir, *command], capture_output=True).stdout

    refs = [ref for ref in git("for-each-ref", "--format=%(refname)").decode().split() if "entire" in ref]
    listed = (line.split() for ref in refs for line in git("ls-tree", "-r", ref).decode().splitlines())
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for blob in sorted({fields[2] for fields in listed if fields[-1].endswith("full.jsonl")}):
        content = git("cat-file", "blob", blob)
        # A fork begins with its parent's rows, so the last id is its own.
        if ids := _CODEX_ID.findall(content[:3000]) or _CLAUDE_ID.findall(content[-200_000:]):
            copy = arguments.folder / f"{ids[-1].decode()}.jsonl"
            if not copy.exists() or copy.stat().st_size < len(content):
                copy.write_bytes(content)


if __name__ == "__main__":
    main()
