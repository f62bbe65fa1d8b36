"""`python -m workbench` is the `workbench` command."""

from workbench.app.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
