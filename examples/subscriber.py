import json
import sys

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect(sys.argv[1])  # the endpoint that `crcstream status` shows
socket.subscribe("identified/")
while True:
    event = json.loads(socket.recv_multipart()[1])
    print(event["identity"], "is at", event["camera"], flush=True)
