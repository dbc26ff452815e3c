"""A Ray head node and a camera, both on the given address, until this process is killed."""

import sys

import ray

from tests.support.cameras import HttpCamera
from tests.support.faces import scene
from tests.support.processes import eventually

if __name__ == "__main__":
    host, folder = sys.argv[1:]
    ray.init(
        num_cpus=2,
        include_dashboard=False,
        object_store_memory=80 << 20,
        _node_ip_address=host,
        _temp_dir=folder,
    )
    print(ray.get_runtime_context().gcs_address, HttpCamera(scene(0), host=host).url, flush=True)
    eventually(lambda: len(ray.nodes()) == 2)
    print("joined", flush=True)
    sys.stdin.read()
