from hypothesis import settings

# Seeded and quick. No deadline, because the first example of a test may compile a kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
