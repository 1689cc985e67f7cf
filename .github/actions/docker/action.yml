name: docker
description: Readies the runner for clusters
runs:
  using: composite
  steps:
    # Every node's kubelet and containerd count against the runner's limits.
    - run: sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=1048576
      shell: bash
    # The runner's own kind changes unannounced. Without it, dnsdrill downloads the pinned one.
    - run: sudo rm -f "$(command -v kind || true)"
      shell: bash
