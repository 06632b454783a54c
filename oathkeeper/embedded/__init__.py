"""The Python API: detection, and a keeper that runs inside your own program."""
