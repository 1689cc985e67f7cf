#!/bin/bash
# On a node: fails unless each container named $CONTAINER runs the file $PROGRAM of its image, as the user $USER_ID.
set -euo pipefail
pids=$(dnsdrill-pids io.kubernetes.container.name "$CONTAINER")
[[ $pids ]]
for pid in $pids; do
    [[ $(readlink "/proc/$pid/exe") == "$PROGRAM" && $(awk '/^Uid:/ {print $2}' "/proc/$pid/status") == "$USER_ID" ]]
done
