"""Every runtime's dialect as one: a generic event may come from any of them, or pass their errors on."""

import tomllib
from collections import defaultdict
from functools import cache
from pathlib import Path

from oathkeeper.model.dialect import Dialect


@cache
def known() -> Dialect:
    merged: defaultdict[str, tuple[str, ...]] = defaultdict(tuple)
    for file in sorted(Path(__file__).parent.glob("*/dialect.toml")):
        for name, entries in tomllib.loads(file.read_text("utf-8")).items():
            merged[name] += tuple(entries)
    return Dialect(**merged)
