"""`python3 -m scenarios FOLDER` builds the GPU suite's programs there, with NVIDIA's runtimes."""

import sys
from pathlib import Path

from .building import build
from .cases import cases_for, files_for

build(files_for(cases_for("gpu")), Path(sys.argv[1]).resolve())
