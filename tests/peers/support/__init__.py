"""Starts and drives the peers; one module for each."""
