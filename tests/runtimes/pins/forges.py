from tests.runtimes.pins import conda

STEPS = conda("gh=2.102.0", "glab=1.91.0")
PROGRAMS = ["bin/gh", "bin/glab"]
