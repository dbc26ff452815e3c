"""The web console, the HTTP API and the metrics: one more client of the daemon."""
