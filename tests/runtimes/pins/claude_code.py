from tests.runtimes.pins import npm

STEPS = npm("@anthropic-ai/claude-code@2.1.358")
PROGRAMS = ["node_modules/@anthropic-ai/claude-code-linux-x64/claude"]
