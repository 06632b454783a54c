from tests.runtimes.pins import pip

STEPS = pip("letta==0.34.12")
PROGRAMS = ["bin/letta"]
