"""The vocabulary. This file imports nothing, so that errors and text can be had without pydantic."""
