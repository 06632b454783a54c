from tests.runtimes.pins import conda

STEPS = conda("tmux=3.6a")
PROGRAMS = ["bin/tmux"]
