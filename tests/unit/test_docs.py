"""The manual names only commands, options and pages that exist."""

import re
from pathlib import Path

import click
import pytest

from oathkeeper.cli import cli

ROOT = Path(__file__).parents[2]
pages = pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))], ids=lambda page: page.stem
)


@pages
def test_its_links_lead_to_a_file_and_a_heading(page):
    for path, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = (page.parent / path if path else page).read_text()
        headings = re.findall(r"(?m)^#+ (.*)", target.lower())
        assert not heading or heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pages
def test_its_commands_and_options_exist(page):
    for line in re.findall(r"(?m)(?:`|^\$ |^|\| )oathkeeper ([a-z-][^`|#\n]*)", page.read_text()):
        command, context = cli, click.Context(cli)
        for word in re.sub(r'"[^"]*"', "TEXT", line).split():
            if word.startswith("--"):
                assert word in [name for each in command.get_params(context) for name in each.opts], line
            elif isinstance(command, click.Group):
                command = command.get_command(context, word)
                assert command, line
