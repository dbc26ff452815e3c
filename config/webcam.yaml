# One webcam on a desk. Try it with: crcstream serve --config config/webcam.yaml
cameras:
  desk:
    source: 0
    size: 640x480
min_face: 60  # nobody here is far from the camera, and larger faces are cheaper to find
