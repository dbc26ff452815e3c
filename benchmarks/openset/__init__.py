"""What the fitting and the reporting of false-name rates share: the data, its split and its disguises."""
