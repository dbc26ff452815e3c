"""Each solver's speed beside its fastest peer, on one thread and in one run."""
