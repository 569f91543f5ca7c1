"""`python -m polareval`."""

from polareval.cli import main

if __name__ == "__main__":
    main()
