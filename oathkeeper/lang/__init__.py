"""Every human word: one folder for each language."""
