import sys

from hrpose_ros.cli import main

sys.exit(main())
