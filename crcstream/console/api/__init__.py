"""The HTTP API, one resource to a module."""
