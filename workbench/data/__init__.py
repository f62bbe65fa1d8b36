"""Records of measurements: the Dataset, its readers and its audit."""
