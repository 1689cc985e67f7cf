name: dnsdrill
description: Checks a cluster DNS for hazards, and drills it on kind clusters. For Linux runners with Docker
branding: {icon: activity, color: blue}

inputs:
  check:
    description: Paths for `dnsdrill check`, one on each line
  scenarios:
    description: Built-in scenarios or files, one on each line, or `all`
  topology:
    description: Your manifests, kustomization, Helm chart or Corefile
  values:
    description: Files of values for the chart, one on each line
  accept:
    description: Scenarios whose failure is known, one on each line
  flags:
    description: More arguments for `dnsdrill scenario`, one on each line, such as --repeat=3
  out:
    description: A new folder for the results, and the name of the artifact that keeps them
    default: dnsdrill-results

runs:
  using: composite
  steps:
    - run: '"$GITHUB_ACTION_PATH/ci/action" install'
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        GH_TOKEN: ${{ github.token }}
    - run: '"$GITHUB_ACTION_PATH/ci/action" drill'
      shell: bash
      env:
        CHECK: ${{ inputs.check }}
        SCENARIOS: ${{ inputs.scenarios }}
        TOPOLOGY: ${{ inputs.topology }}
        VALUES: ${{ inputs.values }}
        ACCEPT: ${{ inputs.accept }}
        FLAGS: ${{ inputs.flags }}
        OUT: ${{ inputs.out }}
    - if: always() && inputs.scenarios != ''
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.out }}
        path: ${{ inputs.out }}
        if-no-files-found: ignore
