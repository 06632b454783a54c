from tests.runtimes.pins import conda

STEPS = conda("postgresql=18.6", "pgvector=0.8.1", "redis-server=8.8.0")
PROGRAMS = ["bin/initdb", "bin/postgres", "bin/pg_isready", "bin/psql", "bin/redis-server"]
