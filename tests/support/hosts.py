"""Hosts of the tests' own: network namespaces on one bridge, with no route to anywhere else."""

import os
import subprocess

from tests.support.processes import missing, program


class Hosts:
    """Host 0 holds the bridge. `address(i)` is host i's, and `on(i)` the prefix that runs a command there."""

    def __init__(self, count):
        self._ip = program("ip")
        self._names = [f"crcstream-{os.getpid()}-{i}" for i in range(count)]
        if subprocess.run([self._ip, "netns", "add", self._names[0]], capture_output=True).returncode:
            missing("making network namespaces needs root")
        self._run(0, "link add lan type bridge")
        for i, name in enumerate(self._names):
            if i:
                subprocess.run([self._ip, "netns", "add", name], check=True)
                self._run(0, f"link add port{i} master lan up type veth peer name lan netns {name}")
            self._run(i, f"address add {self.address(i)}/24 dev lan", "link set lan up", "link set lo up")

    def _run(self, host, *commands):
        for command in commands:
            subprocess.run([self._ip, "-n", self._names[host], *command.split()], check=True)

    def address(self, host):
        return f"192.0.2.{host + 1}"

    def on(self, host):
        return [self._ip, "netns", "exec", self._names[host]]

    def plug(self, host, plugged):
        """Unplugged, its packets vanish without a word, as when a switch between them fails."""
        self._run(0, f"link set port{host} {'master lan' if plugged else 'nomaster'}")

    def close(self):
        for name in self._names:
            subprocess.run([self._ip, "netns", "delete", name], check=True)
