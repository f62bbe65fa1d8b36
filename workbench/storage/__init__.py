"""Saving, reopening, exports and the report."""
