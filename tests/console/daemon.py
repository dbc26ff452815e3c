"""A daemon with its console on, and an HTTP client that holds the token."""

from contextlib import suppress

import httpx

from tests.support.faces import PEOPLE
from tests.support.processes import Served, eventually, free_port

TOKEN = "a+token/for&tests"


def photo(person, number=9):
    return PEOPLE[person][number].read_bytes()


def photos(person, numbers):
    return [("photo", (f"{number}.pgm", photo(person, number))) for number in numbers]


class Site(Served):
    def __init__(self, gallery, *arguments, **options):
        self.gallery, self.address = gallery, f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        super().__init__(
            gallery, "--console", self.address, *arguments, env={"CRCSTREAM_TOKEN": TOKEN}, **options
        )
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=90, trust_env=False
        )

    def get(self, path, **query):
        return self.http.get(path, params=query).raise_for_status().json()

    def people(self):
        return {person["name"]: person for person in self.get("/api/people")}

    def show(self, camera, picture, type, **fields):
        """Put a picture before a camera, and return the event that it causes."""
        seq = self.status().seq
        camera.picture = picture
        while (event := self.expect(type, **fields))["seq"] <= seq:
            pass
        return event

    def healthy(self):
        def ask():
            with suppress(httpx.TransportError):
                return self.http.get("/healthz").is_success

        return eventually(ask)

    def close(self):
        self.http.close()
        log = self.log
        super().close()
        assert TOKEN not in log
