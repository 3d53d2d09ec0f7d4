import sys

from cbic_tools.cli import main

sys.exit(main())
