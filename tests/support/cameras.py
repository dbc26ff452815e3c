"""Cameras on loopback whose picture a test can change: an MJPEG server, and a publisher to mediamtx."""

import base64
import hashlib
import itertools
import json
import socket
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2

from tests.support.faces import FPS, scene
from tests.support.processes import eventually, free_port, program


class HttpCamera:
    """Serves `picture` as MJPEG. While `silent`, it keeps connections open and sends nothing."""

    def __init__(self, picture=None, host="127.0.0.1", login=None):
        self.picture = scene() if picture is None else picture
        self.silent = self.closed = False
        self.connections, self.mangle = 0, lambda jpeg: jpeg
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if (
                    login
                    and self.headers["Authorization"] != f"Basic {base64.b64encode(login.encode()).decode()}"
                ):
                    self.send_response(401)
                    self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                    self.end_headers()
                    return
                camera.connections += 1
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                with suppress(OSError):
                    while not camera.closed:
                        if not camera.silent:
                            jpeg = camera.mangle(cv2.imencode(".jpg", camera.picture)[1].tobytes())
                            head = (
                                f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                            )
                            self.wfile.write(head.encode() + jpeg + b"\r\n")
                        time.sleep(1 / FPS)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((host, 0), Handler)
        self.url = f"http://{host}:{self._server.server_port}/video"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        if not self.closed:
            self.closed = True
            self._server.shutdown()
            self._server.server_close()


class RtspServer:
    """mediamtx. Anyone may publish; with a `password`, only the user `viewer` may read."""

    def __init__(self, folder, password=None, executable=None):
        self.port, self._settings = free_port(), folder / "mediamtx.yml"
        self._executable = executable or program("mediamtx")
        reader = {"user": "viewer", "pass": _hashed(password)} if password else {"user": "any"}
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "readTimeout": "60s",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                reader | {"permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        self._settings.write_text(json.dumps(settings))
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            [self._executable, self._settings], cwd=self._settings.parent, stdout=subprocess.DEVNULL
        )

        def listening():
            assert self.process.poll() is None, "mediamtx exited"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listening)

    def url(self, path, login=""):
        return f"rtsp://{login}127.0.0.1:{self.port}/{path}"

    def close(self):
        self.process.kill()
        self.process.wait()


def _hashed(password):
    """mediamtx allows only some characters in a password that is written out."""
    return "sha256:" + base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()


class RtspCamera:
    """Publishes `picture`. `jump` shifts the timestamps by so many frames; `mangle` alters each packet."""

    def __init__(self, url, picture=None, codec="libx264"):
        self.picture = scene() if picture is None else picture
        self.silent = self.closed = False
        self.jump, self.mangle = 0, None
        self._thread = threading.Thread(target=self._publish, args=(url, codec), daemon=True)
        self._thread.start()

    def _publish(self, url, codec):
        quick = {"preset": "ultrafast", "tune": "zerolatency"}
        options = {
            "libx264": quick,
            "libx265": quick | {"x265-params": "log-level=none:pools=none"},
            "mjpeg": {"huffman": "default", "force_duplicated_matrix": "1"},
        }[codec]
        with (
            suppress(av.FFmpegError),
            av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"}, timeout=10) as out,
        ):
            stream = out.add_stream(codec, FPS, options)
            encoder = stream.codec_context
            encoder.height, encoder.width = self.picture.shape[:2]
            encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
            encoder.gop_size, encoder.thread_count = FPS, 1
            encoder.bit_rate = 4_000_000 if codec == "mjpeg" else 800_000
            for index in itertools.takewhile(lambda _: not self.closed, itertools.count()):
                if not self.silent:
                    frame = av.VideoFrame.from_ndarray(self.picture, "bgr24")
                    frame.pts = index + self.jump
                    for packet in stream.encode(frame):
                        if self.mangle:
                            packet.update(self.mangle(bytes(packet)))
                        out.mux(packet)
                time.sleep(1 / FPS)

    def close(self):
        self.closed = True
        self._thread.join()
