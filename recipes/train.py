"""`hfmt train` as a script, for launchers: accelerate launch recipes/train.py --recipe st_mono"""

import sys

from hfmt.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
