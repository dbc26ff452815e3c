"""CPU per frame of `crcstream serve`, all processes, beside the OpenCV loop in the same run."""

import time
from collections.abc import Iterable
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.loop import Loop
from benchmarks.measure import lfw_gallery, run_parts, serve_files
from crcstream.vision.detect import overlap

FPS = 30
DEFAULTS = ("--console", "127.0.0.1:18470")


def encode(path: Path, frames: Iterable[np.ndarray]) -> Path:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast"})
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = 1920, 1080, "yuv420p"
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())
    return path


def frames_of(video: Path) -> Iterable[np.ndarray]:
    with av.open(str(video)) as container:
        for frame in container.decode(video=0):
            yield frame.to_ndarray(format="bgr24")


def passes(boxes: list[list[np.ndarray]]) -> list[dict[int, np.ndarray]]:
    """The loop's boxes linked by overlap; those with a face 48 px or more high for half a second."""
    tracks: list[dict[int, np.ndarray]] = []
    for index, found in enumerate(boxes):
        for box in found:
            recent = [track for track in tracks if 0 < index - max(track) <= FPS // 3]
            best = max(recent, key=lambda track: overlap(track[max(track)], box), default=None)
            if best is None or overlap(best[max(best)], box) < 0.5:
                tracks.append(best := {})
            best[index] = box
    return [track for track in tracks if sum(box[3] >= 48 for box in track.values()) >= FPS / 2]


def covered(events: list[dict], found: list[dict[int, np.ndarray]], video: Path) -> int:
    """Passes during which a track with a real verdict lay on the same face, by the scout's boxes."""
    from crcstream.addresses import Source
    from crcstream.vision.scout import Scout
    from crcstream.vision.source import Tally, file_frames
    from crcstream.vision.yunet import YuNet
    from tests.support.models import FOLDER

    scout, paths = Scout(YuNet(FOLDER), 32), {}
    for frame in file_frames(Source.parse(str(video)), Tally()):
        scout.see(frame)
        for track in scout.tracks:
            paths.setdefault(track.number, {})[track.frame] = track.box
    ends = {event["track"]: event["frame"] for event in events if event["type"] == "left"}
    judged = [
        (index, box)
        for event in events
        if event["type"] in ("identified", "rejected") and event["reason"] != "low_quality"
        for path in paths.values()
        if path.get(event["frame"]) == tuple(event["box"])
        for index, box in path.items()
        if event["frame"] - FPS <= index <= ends[event["track"]]
    ]
    return sum(any(index in one and overlap(one[index], box) > 0.6 for index, box in judged) for one in found)


def compare(video: Path, data: Path, scratch: Path, every_face: bool = False) -> None:
    gallery = lfw_gallery(data, scratch)
    loop_s, boxes = Loop(scratch).play(video)
    print(f"OpenCV loop: {1000 * loop_s / len(boxes):.2f} ms a frame, {sum(map(len, boxes))} faces")
    modes = {"default": ()}
    if every_face:
        modes |= {
            "every face": ("--every-face",),
            "every face, full size": ("--every-face", "--min-face", 12),
        }
    for mode, flags in modes.items():
        runs = [serve_files(gallery, "--source", video, *DEFAULTS, *flags) for _ in range(1 if flags else 3)]
        run = sorted(runs, key=lambda run: run.steady_s)[len(runs) // 2]
        print(
            f"crcstream, {mode}: {1000 * run.steady_s / len(boxes):.2f} ms a frame, "
            f"{loop_s / run.steady_s:.1f}x less ({loop_s / run.whole_s:.1f}x with start-up)"
        )
        if not flags:
            found = passes(boxes)
            print(f"  passes with a verdict: {covered(run.events, found, video)} of {len(found)}")


def doorway(data: Path, scratch: Path) -> None:
    compare(data / "video" / "doorway.mp4", data, scratch, every_face=True)


def doorway_1080p(data: Path, scratch: Path) -> None:
    frames = (cv2.resize(frame, (1920, 1080)) for frame in frames_of(data / "video" / "doorway.mp4"))
    compare(encode(scratch / "doorway-1080p.mp4", frames), data, scratch)


def empty(data: Path, scratch: Path) -> None:
    """The doorway before anyone comes, at 1080p with Gaussian noise of 4 grey levels."""
    still = cv2.resize(next(iter(frames_of(data / "video" / "doorway.mp4"))), (1920, 1080))
    noise = np.random.default_rng(0).normal(0, 4, (1080 + 900, 1920, 1)).astype(np.int16)
    offsets = np.random.default_rng(1).permutation(900)
    video = encode(
        scratch / "empty.mp4", ((still + noise[i : i + 1080]).clip(0, 255).astype(np.uint8) for i in offsets)
    )
    with av.open(str(video)) as container:
        container.streams.video[0].codec_context.thread_count, start = 1, time.process_time()
        frames = sum(1 for _ in container.decode(video=0))
        decode_s = time.process_time() - start
    ours = serve_files(lfw_gallery(data, scratch), "--source", video, *DEFAULTS).steady_s
    print(f"decoding alone: {1000 * decode_s / frames:.2f} ms a frame")
    print(f"crcstream: {1000 * ours / frames:.2f} ms a frame, {ours / decode_s:.2f}x")


if __name__ == "__main__":
    run_parts(__doc__, {"doorway": doorway, "1080p": doorway_1080p, "empty": empty})
