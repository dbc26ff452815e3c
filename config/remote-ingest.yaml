# A host that reads one camera for a daemon elsewhere: crcstream ingest --config config/remote-ingest.yaml
connect: tcp://192.0.2.1:8471  # the daemon's `listen`
key: gate.key                  # from `crcstream keys make gate --role ingest` on the daemon's host
cameras:
  gate: 0
