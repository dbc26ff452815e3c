"""A real MQTT broker with TLS and a password, and a client that watches all of it."""

import getpass
import socket
import subprocess
from contextlib import contextmanager

import paho.mqtt.client as paho

from tests.outputs.certificates import self_signed
from tests.support.processes import eventually, free_port, program

USER, PASSWORD = "daemon", "p@ss:w0rd/#1"


class Mosquitto:
    """Keeps retained messages across a restart, unless it is told to forget."""

    def __init__(self, folder):
        self._program, self._folder, self.port = program("mosquitto"), folder, free_port()
        self.certificate, key = self_signed(folder)
        passwords = folder / "passwords"
        subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, USER, PASSWORD], check=True)
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nlog_dest none\npersistence true\npersistence_location {folder}/\n"
            f"password_file {passwords}\nlistener {self.port} 127.0.0.1\n"
            f"certfile {self.certificate}\nkeyfile {key}\n"
        )
        self.start()

    def start(self, forget=False):
        if forget:
            (self._folder / "mosquitto.db").unlink()
        self._process = subprocess.Popen([self._program, "-c", self._folder / "mosquitto.conf"])

        def listening():
            assert self._process.poll() is None, "mosquitto exited"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listening)

    def close(self):
        self._process.terminate()
        self._process.wait()

    @contextmanager
    def watch(self):
        """Yields a list that grows by each message."""
        client, heard, subscribed = paho.Client(paho.CallbackAPIVersion.VERSION2), [], []
        client.username_pw_set(USER, PASSWORD)
        client.tls_set(str(self.certificate))
        client.on_message = lambda _, __, message: heard.append(message)
        # The broker sends what it retains before it gets to the second request.
        client.on_connect = lambda *_: (client.subscribe("#"), client.subscribe("end"))
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            eventually(lambda: len(subscribed) == 2)
            yield heard
        finally:
            client.disconnect()
            client.loop_stop()

    def retained(self):
        """What a newcomer, such as Home Assistant after a restart, is told."""
        with self.watch() as heard:
            return {message.topic: message.payload.decode() for message in heard if message.retain}
