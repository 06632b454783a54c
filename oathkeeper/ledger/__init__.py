"""Reads and orders, from any process."""
