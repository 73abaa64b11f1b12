"""Finds and reads result files, and writes CSV."""
