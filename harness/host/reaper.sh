#!/bin/sh
# reaper.sh SCRATCH: outlives dnsdrill, however that ends. Each line of input lists the process groups that dnsdrill
# has running. When the input ends, those of the last line are killed, and the folder SCRATCH is removed.

groups=
while read -r line; do
    groups=$line
done
for group in $groups; do
    kill -s KILL -- "-$group"
done
command -p rm -rf -- "$1"
