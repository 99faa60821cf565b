"""``python -m stapes`` is the ``stapes`` program."""

from stapes.cli.app import main

if __name__ == "__main__":
    main()
