"""Python runs this at start-up, because a trial has this folder on its PYTHONPATH.

It installs the hook, then steps aside for the sitecustomize that it hides, if there is one.
"""

import os
import sys

if sys.hexversion >= 0x03070000 and "SWEEP_HOOK_FILE" in os.environ:
    import sweep_hook
    from sweep_hook import imports

    imports.install()
    sweep_hook.install()

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [_entry for _entry in sys.path if os.path.abspath(_entry) != _folder]
_ours = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as _error:
    if getattr(_error, "name", __name__) != __name__:
        raise
finally:
    sys.modules.setdefault(__name__, _ours)
