"""Everything else that users call, on a small input and on one ten times as large."""
