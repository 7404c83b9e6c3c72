"""A job that is stopped only between steps, and lends its DPU out while it has no use for it.

pse submit --pmem 16M -- python polite.py 100
"""

import sys
import time

from engine.keeper import handshake


def compute(steps: int) -> None:
    for step in range(steps):
        time.sleep(0.1)  # launch kernels here, and wait for them: torch.cuda.synchronize()
        print("step", step, flush=True)
        handshake.quiet()


steps = int(sys.argv[1])
handshake.join()
compute(steps)

# Free the DPU's memory first: torch.cuda.empty_cache()
handshake.release()
print("preparing more data, without the DPU", flush=True)
handshake.acquire()

compute(steps)
