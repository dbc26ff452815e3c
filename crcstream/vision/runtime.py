"""onnxruntime, silent and on one thread, and the cache of graphs prepared for it."""

import logging
import os
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs

from crcstream.files import private_folder, replacing
from crcstream.vision.models import Model, obtain

# The runtime reports home unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]

PREPARATION = 1
"""Raise this when graphs.py changes what it produces."""


def open_session(graph: np.ndarray | Path) -> onnxruntime.InferenceSession:
    """A session for a serialised graph (uint8) or a file. It may be run from several threads at once."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # A memory plan is kept for every input shape ever seen, and regions of video come in many.
    options.enable_mem_pattern = False
    source = str(graph) if isinstance(graph, Path) else graph.tobytes()
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def prepared(model: Model, folder: Path, prepare: Callable[[Path], Arrays]) -> Arrays:
    """`prepare(model's file)`, computed once per machine where there is a cache folder to keep it in."""
    path = obtain(model, folder)
    cached = platformdirs.user_cache_path("crcstream") / f"{model.sha256[:16]}-{PREPARATION}.npz"
    try:
        with np.load(cached) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        arrays = prepare(path)
    try:
        private_folder(cached.parent)
        with replacing(cached) as stream:
            np.savez(stream, allow_pickle=False, **arrays)
    except OSError as error:
        log.debug("the prepared %s is not cached: %s", model.title, error)
    return arrays
