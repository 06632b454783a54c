"""The HTTP API, which the daemon serves when `api` is set."""
