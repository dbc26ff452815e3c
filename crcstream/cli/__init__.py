"""Argument parsing and printing. Commands import what they need when run, so that start-up is quick."""
