"""`python -m metabodesk`."""

from metabodesk.cli import main

raise SystemExit(main())
