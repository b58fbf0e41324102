"""starts.py LIBRARY STEP...: as starts.c."""

import ctypes
import os
import resource
import sys

library = ctypes.CDLL(sys.argv[1])
for step in sys.argv[2:]:
    if "=" in step:
        name, value = step.split("=")
        os.environ[name] = value
    elif step.startswith("-"):
        os.unsetenv(step[1:])
    elif step.isdigit():
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (int(step), most))
    else:
        print(step, "gave", getattr(library, step)(0))
sys.exit(7)
