from tests.runtimes.pins import conda, npm

STEPS = conda("nodejs=24.16") + npm("openclaw@2026.9.6")
PROGRAMS = ["bin/node", "node_modules/.bin/openclaw"]
