name: kubefault
description: Injects repeatable faults between a job and its Kubernetes cluster, and reports what the clients did.
branding: {icon: zap, color: orange}

inputs:
  step:
    description: >-
      `start` exports a KUBECONFIG that leads through the proxy. `finish` stops it, writes the job
      summary and uploads the report; give that step `if: always()`. `install` only puts kubefault on PATH.
    default: start
  profile: {description: A built-in profile or a file., default: none}
  rule: {description: 'More rules, in YAML.', default: ''}
  seed: {description: Overrides the profile's seed., default: ''}
  probability: {description: Overrides every rule's probability., default: ''}
  mode: {description: terminate or passthrough., default: terminate}
  strict:
    description: >-
      Whether `finish` fails a job that tested nothing: there was no traffic, nothing matched a rule,
      a profile had a warning, or the proxy was killed. `false` on either step turns this off.
    default: 'true'
  artifact: {description: The name of the uploaded report., default: kubefault-report}

runs:
  using: composite
  steps:
    - name: Install
      if: inputs.step != 'finish'
      shell: bash
      run: command -v kubefault || cargo install --locked --path "$GITHUB_ACTION_PATH"
    - name: Start
      if: inputs.step == 'start'
      shell: bash
      # Through the environment, so that no input is ever read as shell.
      env:
        PROFILE: ${{ inputs.profile }}
        RULE: ${{ inputs.rule }}
        SEED: ${{ inputs.seed }}
        PROBABILITY: ${{ inputs.probability }}
        MODE: ${{ inputs.mode }}
        KUBEFAULT_STRICT: ${{ inputs.strict }}
      run: |
        export KUBEFAULT_OUT="$RUNNER_TEMP/kubefault-report" KUBEFAULT_REAL_KUBECONFIG="${KUBECONFIG:-$HOME/.kube/config}"
        eval "$("$GITHUB_ACTION_PATH/examples/ci/kubefault-ci" start -p "$PROFILE" --mode "$MODE" \
          ${RULE:+--rule "$RULE"} ${SEED:+--seed "$SEED"} ${PROBABILITY:+--probability "$PROBABILITY"})"
        for name in KUBECONFIG KUBEFAULT_{DIRECT_KUBECONFIG,REAL_KUBECONFIG,DIR,OUT,STRICT}; do echo "$name=${!name}"; done >>"$GITHUB_ENV"
    - name: Finish
      if: inputs.step == 'finish'
      shell: bash
      env:
        STRICT: ${{ inputs.strict }}
      run: |
        if [[ -z ${KUBEFAULT_REAL_KUBECONFIG:-} ]]; then
          echo "kubefault: there is nothing to finish, since the start step did not run or failed" >&2
          exit 2
        fi
        if [[ $STRICT != true ]]; then export KUBEFAULT_STRICT=$STRICT; fi
        echo "KUBECONFIG=$KUBEFAULT_REAL_KUBECONFIG" >>"$GITHUB_ENV"
        "$GITHUB_ACTION_PATH/examples/ci/kubefault-ci" finish
    - name: Upload
      if: always() && inputs.step == 'finish'
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/kubefault-report
