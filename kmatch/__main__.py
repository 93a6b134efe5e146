"""Makes `python -m kmatch` the `kmatch` command."""

from kmatch.cli import main

if __name__ == "__main__":
    main()
