#!/bin/bash
# On a node that was powered on: fails if dnsdrill started the shipper of its samples before the boot had ended.
set -euo pipefail

for _ in $(seq 50); do
    shipper=$(pgrep --oldest --full 'agent shi[p]') && break
    sleep 0.2
done
booted=$(systemctl show --value --property ActiveEnterTimestampMonotonic multi-user.target)
ticks=$(cut -d' ' -f22 "/proc/$shipper/stat")
started=$(((ticks + 1) * 1000000 / $(getconf CLK_TCK)))
echo "booted at $booted, shipping from $started"
((0 < booted && booted <= started))
