import platform
import sys

from tests.runtimes.pins import npm

PROCESSOR = "arm64" if platform.machine() in ("arm64", "aarch64") else "x64"
PACKAGE = f"opencode-{sys.platform}-{PROCESSOR}"

STEPS = npm(f"{PACKAGE}@1.19.5")
PROGRAMS = [f"node_modules/{PACKAGE}/bin/opencode"]
