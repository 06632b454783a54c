"""Wakes an AI agent when a promise that it made falls due."""

__version__ = "0.1.0"
