from tests.runtimes.pins import npm

STEPS = npm("@openai/codex@0.177.3")
PROGRAMS = ["node_modules/.bin/codex"]
