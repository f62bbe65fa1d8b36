"""The discovery methods: settings in, a model and its evidence out."""
