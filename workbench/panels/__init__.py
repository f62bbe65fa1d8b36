"""The widgets. No numerics live here."""
