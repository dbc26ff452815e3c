"""Representation-based classifiers: arrays in, arrays out."""
