"""Exports of a model for other runtimes. ``stapes.export.targets.export_model`` writes them."""
