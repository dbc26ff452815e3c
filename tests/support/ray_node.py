"""A Ray node on one of the tests' own hosts, until it is killed. The head runs a camera too."""

import sys

import ray

from tests.support.cameras import HttpCamera
from tests.support.faces import scene
from tests.support.processes import eventually

STORE = 80 << 20


def head(host, folder):
    ray.init(
        num_cpus=2,
        include_dashboard=False,
        object_store_memory=STORE,
        _node_ip_address=host,
        _temp_dir=folder,
    )
    print(ray.get_runtime_context().gcs_address, HttpCamera(scene(0), host=host).url, flush=True)
    eventually(lambda: len(ray.nodes()) == 2)
    print("joined", flush=True)
    sys.stdin.read()


def member(host, address):
    from ray.scripts.scripts import start

    # Ray would learn its own address by connecting to a public one, even when it has been told it.
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = True
    ray._private.services.get_node_ip_address = lambda address=None: host
    start(
        [
            "--block",
            f"--address={address}",
            f"--node-ip-address={host}",
            "--num-cpus=2",
            f"--object-store-memory={STORE}",
        ]
    )


if __name__ == "__main__":
    {"head": head, "member": member}[sys.argv[1]](*sys.argv[2:])
