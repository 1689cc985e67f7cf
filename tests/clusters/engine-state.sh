#!/bin/sh
# Inside `dnsdrill sandbox`: prints all that a run must leave as it found it.
set -eu

docker ps --all --quiet
docker images --all --quiet | sort
docker volume ls --quiet
docker network ls --quiet
cat "$KUBECONFIG"
