import platform
import sys

from tests.runtimes.pins import npm

PROCESSOR = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"

STEPS = npm("@anthropic-ai/claude-code@2.1.358")
PROGRAMS = [f"node_modules/@anthropic-ai/claude-code-{sys.platform}-{PROCESSOR}/claude"]
