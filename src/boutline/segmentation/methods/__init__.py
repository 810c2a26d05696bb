"""A folder for each method. Its `__init__.py` has the settings, the presets and the revision.

Those import no torch, so that a workflow is planned quickly. The training is in the other files.
"""
