"""The experiments of the CRC and LGSR papers, with the published figures beside ours."""
