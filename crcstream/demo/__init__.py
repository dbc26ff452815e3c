"""The demo: sample faces, a video made of them, and its score."""
