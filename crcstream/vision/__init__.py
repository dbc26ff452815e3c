"""From pictures and video to aligned face crops and their features."""
