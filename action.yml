name: kubefault
description: Injects repeatable faults between a job and its Kubernetes cluster, and reports what the clients did.
branding: {icon: zap, color: orange}

inputs:
  step:
    description: >-
      `start` exports a KUBECONFIG that leads through the proxy. `finish` stops it, writes the job
      summary and uploads the report; give that step `if: always()`. `explore` runs the search in
      kubefault.yaml, writes the job summary and uploads the results. `install` only puts kubefault on PATH.
    default: start
  search: {description: 'For `explore`, one of the `searches` in kubefault.yaml.', default: ''}
  budget: {description: 'For `explore`, a number of trials or a time, such as 5m.', default: ''}
  directory: {description: 'For `explore`, the folder that has kubefault.yaml.', default: .}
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
  version: {description: "The release to download. The default is the action's own.", default: ''}
  artifact:
    description: The name of the uploaded report. The default is `kubefault-report-`, the job's name and a random suffix.
    default: ''

outputs:
  artifact:
    description: After `finish` or `explore`, the name of the uploaded report.
    value: ${{ steps.finish.outputs.artifact || steps.explore.outputs.artifact }}

# Inputs reach the scripts through the environment, so that none is ever read as shell.
runs:
  using: composite
  steps:
    - name: Check
      shell: bash
      env:
        STEP: ${{ inputs.step }}
      run: |
        case $STEP in
          [Ss]tart | START | [Ff]inish | FINISH | [Ee]xplore | EXPLORE | [Ii]nstall | INSTALL) ;;
          *)
            echo "kubefault: $STEP is not a step; write start, finish, explore or install" >&2
            exit 2
            ;;
        esac
    - name: Install
      if: inputs.step != 'finish'
      shell: bash
      env:
        VERSION: ${{ inputs.version }}
      run: |
        if [[ -n $VERSION ]] || ! command -v kubefault; then
          "$GITHUB_ACTION_PATH/release/install" "$RUNNER_TEMP/kubefault-bin" "$VERSION"
          echo "$RUNNER_TEMP/kubefault-bin" >>"$GITHUB_PATH"
        fi
    - name: Start
      if: inputs.step == 'start'
      shell: bash
      env:
        PROFILE: ${{ inputs.profile }}
        RULE: ${{ inputs.rule }}
        SEED: ${{ inputs.seed }}
        PROBABILITY: ${{ inputs.probability }}
        MODE: ${{ inputs.mode }}
        KUBEFAULT_STRICT: ${{ inputs.strict }}
      run: |
        if [[ -n ${KUBEFAULT_REAL_KUBECONFIG:-} ]]; then
          echo "kubefault: this job has a proxy already; finish that one first, or use kubefault switch" >&2
          exit 2
        fi
        # The folder's name becomes the artifact's, which no other job of a matrix may share.
        KUBEFAULT_OUT=$(mktemp -d "$RUNNER_TEMP/kubefault-report-$GITHUB_JOB-XXXXXX")
        export KUBEFAULT_OUT
        eval "$("$GITHUB_ACTION_PATH/examples/ci/kubefault-ci" start -p "${PROFILE:-none}" --mode "${MODE:-terminate}" \
          ${RULE:+--rule "$RULE"} ${SEED:+--seed "$SEED"} ${PROBABILITY:+--probability "$PROBABILITY"})"
        for name in KUBECONFIG KUBEFAULT_{DIRECT_KUBECONFIG,REAL_KUBECONFIG,DIR,OUT,STRICT}; do echo "$name=${!name}"; done >>"$GITHUB_ENV"
    - name: Finish
      id: finish
      if: always() && inputs.step == 'finish'
      shell: bash
      env:
        STRICT: ${{ inputs.strict }}
        ARTIFACT: ${{ inputs.artifact }}
      run: |
        if [[ -z ${KUBEFAULT_REAL_KUBECONFIG:-} ]]; then
          echo "kubefault: there is nothing to finish, since the start step did not run or failed" >&2
          exit 2
        fi
        case $STRICT in
          [Ff][Aa][Ll][Ss][Ee] | 0) export KUBEFAULT_STRICT=false ;;
        esac
        # A job cannot unset a variable, so those that tell of the proxy are emptied.
        printf '%s\n' "KUBECONFIG=$KUBEFAULT_REAL_KUBECONFIG" "KUBEFAULT_DIRECT_KUBECONFIG=$KUBEFAULT_REAL_KUBECONFIG" \
          KUBEFAULT_REAL_KUBECONFIG= KUBEFAULT_DIR= >>"$GITHUB_ENV"
        printf '%s\n' "artifact=${ARTIFACT:-$(basename "$KUBEFAULT_OUT")}" "folder=$KUBEFAULT_OUT" >>"$GITHUB_OUTPUT"
        "$GITHUB_ACTION_PATH/examples/ci/kubefault-ci" finish
    - name: Explore
      id: explore
      if: inputs.step == 'explore'
      shell: bash
      env:
        SEARCH: ${{ inputs.search }}
        BUDGET: ${{ inputs.budget }}
        DIRECTORY: ${{ inputs.directory }}
        ARTIFACT: ${{ inputs.artifact }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/kubefault-report-$GITHUB_JOB-XXXXXX")
        printf '%s\n' "artifact=${ARTIFACT:-$(basename "$out")}" "folder=$out" >>"$GITHUB_OUTPUT"
        cd -- "${DIRECTORY:-.}" || exit 2
        kubefault explore ${SEARCH:+"$SEARCH"} ${BUDGET:+"--budget=$BUDGET"} -o "$out" --summary "$GITHUB_STEP_SUMMARY"
    - name: Upload
      if: always() && (steps.finish.outputs.folder || steps.explore.outputs.folder)
      uses: actions/upload-artifact@v4
      with:
        name: ${{ steps.finish.outputs.artifact || steps.explore.outputs.artifact }}
        path: ${{ steps.finish.outputs.folder || steps.explore.outputs.folder }}
