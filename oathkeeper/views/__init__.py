"""Oaths as people and programs see them."""
