# The custodian's look. It lives in the vault's own repository, where no developer can edit it.
# Sequester's docs/custody.md lists the variable, the secrets and the environment that it needs.
name: Look

on:
  workflow_dispatch:
    inputs:
      sets:
        description: The sets to look at
        default: test
      branch:
        description: The study's branch that holds the registration
        default: main
      run_model:
        description: Run the registered model, where all held-out data is withheld
        type: boolean
      dry_run:
        description: Only say what the look would spend
        type: boolean

concurrency: vault

defaults:
  run:
    shell: bash

env:
  STUDY: study/__STUDY__
  DVC_NO_ANALYTICS: "1"

jobs:
  # DVC obeys the study's .dvc/config, which developers write. So it runs where the vault is not.
  fetch:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      commit: ${{ steps.study.outputs.commit }}
    steps:
      - uses: actions/checkout@v7
        with:
          path: vault
          persist-credentials: false

      - id: study
        uses: actions/checkout@v7
        with:
          repository: ${{ vars.STUDY_REPOSITORY }}
          ref: ${{ inputs.branch }}
          token: ${{ secrets.STUDY_READ_TOKEN }}
          path: study
          persist-credentials: false

      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"

      - name: Install
        run: pip install -r vault/requirements.txt

      - name: Fetch the study's data
        # Add the credentials that read the study's DVC remote here, under `env`.
        run: |
          cd "$STUDY"
          dvc pull --allow-missing
          mkdir "$RUNNER_TEMP/inputs"
          cp -rL data models "$RUNNER_TEMP/inputs"

      - uses: actions/upload-artifact@v7
        with:
          name: inputs
          path: ${{ runner.temp }}/inputs
          retention-days: 1

  look:
    needs: fetch
    runs-on: ubuntu-latest
    environment: custodian
    permissions:
      contents: write # to record the vault's new state
    env:
      GIT_AUTHOR_NAME: GitHub Actions for ${{ github.actor }}
      GIT_AUTHOR_EMAIL: actions@users.noreply.github.com
      GIT_COMMITTER_NAME: GitHub Actions
      GIT_COMMITTER_EMAIL: actions@users.noreply.github.com
      BRANCH: ${{ inputs.branch }}
      SETS: ${{ inputs.sets }}
      RUN_MODEL: ${{ inputs.run_model }}
      DRY_RUN: ${{ inputs.dry_run }}
      # Add the credentials of the vault's DVC remote here, from the environment's secrets.
    steps:
      # The tip, since a run that waited its turn would otherwise get a vault that lacks a look.
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.ref }}
          path: vault

      - uses: actions/checkout@v7
        with:
          repository: ${{ vars.STUDY_REPOSITORY }}
          ref: ${{ needs.fetch.outputs.commit }}
          token: ${{ secrets.STUDY_WRITE_TOKEN }}
          path: study
          fetch-depth: 0

      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"

      - name: Install
        run: pip install -r vault/requirements.txt

      - name: Install bubblewrap
        if: inputs.run_model
        run: |
          sudo apt-get update -q && sudo apt-get install -qy bubblewrap
          sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0

      - uses: actions/download-artifact@v8
        with:
          name: inputs
          path: ${{ runner.temp }}/inputs

      - name: Fetch the vault
        run: cd vault && dvc pull

      - name: Look
        id: look
        run: |
          vault="$PWD/vault"
          read -ra words <<< "$SETS"
          if [ "$RUN_MODEL" = true ]; then words+=(--run-model); fi
          if [ "$DRY_RUN" = true ]; then words+=(--dry-run); fi
          cd "$STUDY"
          if [ -n "$(find data models -type l -print -quit)" ]; then
            echo "The study's commit has a link in data or models, which could lead to the vault."
            exit 1
          fi
          cp -r "$RUNNER_TEMP/inputs/data" "$RUNNER_TEMP/inputs/models" .
          sequester look "${words[@]}" --vault "$vault"

      # Before any result leaves this machine, and also after a look that failed.
      - name: Keep the vault
        if: ${{ always() && steps.look.outcome != 'skipped' && !inputs.dry_run }}
        run: |
          cd vault
          dvc add --quiet private
          dvc push --quiet
          git diff --quiet -- private.dvc || git commit --quiet --message "Look at $SETS" private.dvc
          git push

      - name: Push the result
        if: ${{ !inputs.dry_run }}
        run: |
          cd "$STUDY"
          for attempt in 1 2 3 4 5; do
            sequester sync
            git push origin evaluation-ledger && break
            [ "$attempt" != 5 ]
            git fetch origin +refs/heads/evaluation-ledger:refs/remotes/origin/evaluation-ledger
          done
          git add ledger
          git diff --cached --quiet || git commit --quiet --message "Look at $SETS"
          git push origin "HEAD:refs/heads/$BRANCH" ||
            echo "$BRANCH has moved, or is protected. Developers get the result with git fetch and sequester sync."
