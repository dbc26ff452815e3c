# Two RTSP cameras, with Home Assistant and a webhook. docs/settings.md lists every key.
cameras:
  front door:
    source: rtsp://192.0.2.10/stream1
    username: viewer
    password: {file: door-password}  # beside this file
    zones: [[0.25, 0, 0.5, 1]]       # the middle half: not the pavement
  hall:
    source: rtsp://192.0.2.11/stream1
    username: viewer
    password: {env: HALL_PASSWORD}
    min_face: 48

false_name_rate: 0.0001  # one stranger in ten thousand
journal:
  days: 2

mqtt:
  host: 192.0.2.2
  username: crcstream
  password: {credential: mqtt}  # LoadCredential=mqtt:PATH in the unit
webhooks:
  - url: https://example.org/door
    types: [identified]
    secret: {file: webhook-secret}
