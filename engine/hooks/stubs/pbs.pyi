# With this folder on MYPYPATH, or as pyright's stubPath, `import pbs` has its types.
from engine.hooks.pbs import *  # noqa: F403
