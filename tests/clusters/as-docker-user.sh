#!/bin/bash
# as-docker-user.sh DNSDRILL ARGUMENT...: inside `dnsdrill sandbox`, runs a scenario as a user with Docker would.
# It exits as dnsdrill did, or with 99 if the engine or the user's kubeconfig is not as it was before.
set -euo pipefail

state() { "$(dirname "$0")/engine-state.sh"; }

docker create --label io.x-k8s.kind.cluster=the-users-own "$DNSDRILL_NODE_IMAGE" >/dev/null
echo "# the user's own" >"$KUBECONFIG"
before=$(state)

# The script outlives a Ctrl-C, in order to look afterwards.
trap : INT
status=0
"$1" scenario --engine docker --node-image "$DNSDRILL_NODE_IMAGE" "${@:2}" || status=$?
diff <(echo "$before") <(state) >&2 || exit 99
echo "the engine is as it was" >&2
exit "$status"
