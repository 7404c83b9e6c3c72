#!/bin/sh
# A job that is stopped only between steps, and lends its DPU out while it has no use for it.
#
#   pse submit --pmem 16M -- sh polite.sh 100
set -e

compute() {
    for step in $(seq "$1"); do
        sleep 0.1 # a program that uses the DPU
        echo "step $step"
        pse-dpu quiet
    done
}

pse-dpu join
compute "$1"

pse-dpu release
echo "preparing more data, without the DPU"
pse-dpu acquire

compute "$1"
