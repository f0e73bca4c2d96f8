"""`python -m woodnote`."""

from woodnote.cli.main import main

if __name__ == "__main__":
    main()
