"""What the methods share: derivatives, the weak form, window fitting, the Model and its verdict."""
