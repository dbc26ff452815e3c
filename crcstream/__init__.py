"""Tells, live, which enrolled person is in front of a camera, or that it is nobody enrolled."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crcstream.client import present, subscribe
    from crcstream.errors import CrcstreamError
    from crcstream.gallery.gallery import Gallery
    from crcstream.identify import Identifier
    from crcstream.records import Event, Match

__all__ = ["CrcstreamError", "Event", "Gallery", "Identifier", "Match", "present", "subscribe"]

# Imported on first use, so that a subscriber loads neither OpenCV nor numba.
_HOMES = {
    "CrcstreamError": "errors",
    "Event": "records",
    "Gallery": "gallery.gallery",
    "Identifier": "identify",
    "Match": "records",
    "present": "client",
    "subscribe": "client",
}


def __getattr__(name: str) -> Any:
    if name == "classify":
        return importlib.import_module("crcstream.classify")
    if name in _HOMES:
        return getattr(importlib.import_module(f"crcstream.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'crcstream' has no attribute {name!r}")
