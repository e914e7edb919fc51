import sys

from medbench_utils.cli import main

sys.exit(main())
