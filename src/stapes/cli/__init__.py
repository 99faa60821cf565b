"""The ``stapes`` program: one thin module per command."""
