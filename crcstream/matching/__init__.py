"""Open-set scoring: who in the gallery fits a probe, and how likely a stranger is to fit as well."""
