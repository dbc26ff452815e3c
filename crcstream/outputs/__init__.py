"""Subscribers that ship with the daemon, and carry its events to where users live."""
