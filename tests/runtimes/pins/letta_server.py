from tests.runtimes.pins import pip

# The last release that is the REST server. It does not start with a later pydantic.
STEPS = pip(
    "letta[server,redis]==0.16.8",
    "pydantic==2.12.5",
    "fastapi==0.141.1",
    "fastmcp==2.12.5",
    "mcp==1.12.4",
    "openai==3.76.1",
    "sqlalchemy==2.1.10",
    "asyncpg",
    "pg8000",
    "pgvector",
    "psycopg2-binary",
)
# Its command is called `letta`, as Letta Code's is, so it stays off the PATH.
PROGRAMS = []
