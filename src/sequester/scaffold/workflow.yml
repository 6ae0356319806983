# Checks each pull request, and opens no held-out set to do so. "Run workflow" makes the look.
# Sequester's docs/pull-requests.md lists the secrets and the variable that this reads.
name: Evaluation (__STUDY__)

on:
  pull_request:
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

env:
  DVC_NO_ANALYTICS: "1"
  GIT_AUTHOR_NAME: GitHub Actions for ${{ github.triggering_actor }}
  GIT_AUTHOR_EMAIL: actions@users.noreply.github.com
  IS_FORK: ${{ github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name != github.repository }}
  RUN_URL: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}

jobs:
  evaluate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    concurrency:
      group: __NAME__-${{ github.event.pull_request.number }}
      cancel-in-progress: true
    defaults: &in_study
      run:
        shell: bash
        working-directory: __STUDY__
    env:
      BASE: origin/${{ github.base_ref }}
      # The ledger is read as the pull request committed it, and held-out sets are not opened.
      SEQUESTER_READ_ONLY: "1"
    outputs:
      text: ${{ steps.summary.outputs.text }}
      awaits_look: ${{ steps.reproduce.outputs.awaits_look }}
      unpushed: ${{ steps.ledger.outputs.unpushed }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false

      - name: Look for entries that the ledger's branch lacks
        id: ledger
        run: |
          git diff --quiet --no-renames --diff-filter=A origin/evaluation-ledger HEAD -- ledger/entries ||
            echo "unpushed=true" >> "$GITHUB_OUTPUT"

      - &python
        uses: actions/setup-python@v7
        with:
          python-version: "3.11"

      # Each step leaves in cause.txt what a reader needs if it fails.
      - &install
        name: Install
        id: install
        run: |
          echo "The pinned software did not install. Sequester's own line needs a URL that CI can read." > "$RUNNER_TEMP/cause.txt"
          pip install -r requirements.txt
          echo "This branch pins an older Sequester than the workflow needs. Merge the base, or run: sequester upgrade" > "$RUNNER_TEMP/cause.txt"
          sequester push --help > /dev/null
          echo "DVC's plugin for the remote did not install." > "$RUNNER_TEMP/cause.txt"
          plugins='azure|gdrive|gs|hdfs|oss|s3|ssh|webdav|webhdfs'
          for plugin in $(dvc config --list | sed -nE "s#^remote\..*\.url=($plugins)s?://.*#\1#p" | sort -u); do
            pip install "dvc[$plugin]"
          done

      - &data
        name: Fetch the data
        id: data
        env:
          DVC_CONFIG_LOCAL: ${{ secrets.DVC_CONFIG_LOCAL }}
          DVC_KEY_FILE: ${{ secrets.DVC_KEY_FILE }}
        run: |
          if [ "$IS_FORK" = true ]; then
            absent="a fork is not given the data"
          elif [ -z "$(dvc remote list)" ]; then
            absent="the study has no DVC remote. Add one, and run \`dvc push\`"
          else
            echo "The data could not be fetched. Run dvc push, and give the remote's credentials in the secret DVC_CONFIG_LOCAL." > "$RUNNER_TEMP/cause.txt"
            settings="$(dvc root)/.dvc"
            mkdir -p "$settings/tmp"
            printf '%s\n' "$DVC_CONFIG_LOCAL" > "$settings/config.local"
            (umask 077 && printf '%s\n' "$DVC_KEY_FILE" > "$settings/tmp/key")
            dvc pull --allow-missing
            test -d data/raw
          fi
          if [ ! -d data/raw ]; then
            echo "absent=$absent" >> "$GITHUB_OUTPUT"
          fi

      # Before the pipeline runs, since it would write over a number that was edited by hand.
      - name: Verify what was committed
        env:
          ABSENT: ${{ steps.data.outputs.absent }}
        run: |
          if [ -z "$ABSENT" ] && git diff --quiet "$BASE...HEAD" -- reports; then
            echo "The pull request changes no report."
          else
            sequester verify 2>&1 | tee "$RUNNER_TEMP/cause.txt"
          fi

      - name: Reproduce and verify
        id: reproduce
        if: ${{ !steps.data.outputs.absent }}
        run: |
          dvc repro 2>&1 | tee "$RUNNER_TEMP/cause.txt"
          sequester verify 2>&1 | tee "$RUNNER_TEMP/cause.txt"
          echo "awaits_look=$(sequester status --json | jq 'any(.sets[]; .state == "waiting")')" >> "$GITHUB_OUTPUT"

      - name: Compare with the base
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        env:
          REPRODUCED: ${{ steps.reproduce.outcome }}
          SO_FAR: ${{ job.status }}
        run: |
          flags=() # Add --fail-if-worse to block a change that is worse beyond noise.
          if [ "$REPRODUCED" != success ]; then flags+=(--no-rebuild); fi
          if ! sequester diff "$(git merge-base "$BASE" HEAD)" "${flags[@]}" > "$RUNNER_TEMP/diff.md" 2> "$RUNNER_TEMP/diff.txt"; then
            cat "$RUNNER_TEMP/diff.txt"
            if [ "$SO_FAR" = success ]; then cp "$RUNNER_TEMP/diff.txt" "$RUNNER_TEMP/cause.txt"; fi
            exit 1
          fi

      - name: Summarise
        id: summary
        if: ${{ !cancelled() }}
        env:
          ABSENT: ${{ steps.data.outputs.absent }}
          AWAITS_LOOK: ${{ steps.reproduce.outputs.awaits_look }}
          SO_FAR: ${{ job.status }}
        run: |
          cd "$RUNNER_TEMP"
          touch cause.txt diff.md
          {
            if [ "$SO_FAR" != success ]; then
              printf '**The check failed.** [The log](%s) has more.\n\n' "$RUN_URL"
              sed -E '/^(passed|partial) /d; s/\r/ /g; s/^/    /' cause.txt | tail -n 25 | cut -c 1-500
              echo
            fi
            if [ -n "$ABSENT" ]; then
              printf '**Only the ledger and the committed reports were checked**, since %s.\n\n' "$ABSENT"
            fi
            if [ "$AWAITS_LOOK" = true ]; then
              printf '**A set is registered, and no look at it is committed.** This check opens no held-out set. The job for the look starts with "Run workflow".\n\n'
            fi
            head -c 40000 diff.md
          } | tee -a "$GITHUB_STEP_SUMMARY" > text.md
          end="$(openssl rand -hex 16)"
          printf 'text<<%s\n%s\n%s\n' "$end" "$(cat text.md)" "$end" >> "$GITHUB_OUTPUT"

  # Or a look that only this pull request holds would be lost with its branch.
  keep:
    needs: evaluate
    if: >-
      !cancelled() && needs.evaluate.outputs.unpushed == 'true'
      && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push the branch evaluation-ledger
    defaults: *in_study
    steps:
      - &checkout
        uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          fetch-depth: 0

      - *python

      - *install

      - name: Push the committed entries
        run: sequester sync && sequester push

  look:
    needs: evaluate
    if: >-
      !cancelled() && (github.event_name == 'workflow_dispatch' || (
        vars.__NAME___LOOK_IN_PULL_REQUESTS == 'true'
        && github.event.pull_request.head.repo.full_name == github.repository
        && needs.evaluate.result == 'success'
        && needs.evaluate.outputs.awaits_look == 'true'
      ))
    runs-on: ubuntu-latest
    environment: look # Give it required reviewers, and each look waits for their approval.
    permissions:
      contents: write # to push the branch evaluation-ledger
    concurrency: __NAME__-look
    defaults: *in_study
    outputs:
      text: ${{ steps.summary.outputs.text }}
    steps:
      - *checkout

      - *python

      - *install

      - *data

      - name: Check that the look can be made and kept
        env:
          ABSENT: ${{ steps.data.outputs.absent }}
        run: |
          if [ -n "$ABSENT" ]; then
            echo "No look was made, since $ABSENT." | tee "$RUNNER_TEMP/cause.txt"
            exit 1
          fi
          { sequester push --always && sequester sync; } 2>&1 | tee "$RUNNER_TEMP/cause.txt"

      # What it prints is held back until the record has left this machine.
      - name: Look
        id: look
        run: dvc repro > "$RUNNER_TEMP/look.txt" 2>&1

      - name: Push the record
        id: push
        if: ${{ always() && steps.look.outcome != 'skipped' }}
        run: |
          sequester push 2>&1 | tee "$RUNNER_TEMP/cause.txt"
          tee "$RUNNER_TEMP/cause.txt" < "$RUNNER_TEMP/look.txt"

      - name: Save the entries if they could not be pushed
        if: ${{ always() && steps.push.outcome == 'failure' }}
        uses: actions/upload-artifact@v7
        with:
          name: ledger-entries
          path: __STUDY__/ledger/entries

      # What another run pushed meanwhile may change a standing.
      - name: Bring the report up to date, and verify it
        run: |
          {
            sequester sync
            export SEQUESTER_READ_ONLY=1
            dvc repro
            sequester verify
          } 2>&1 | tee "$RUNNER_TEMP/cause.txt"

      - name: Publish the report
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: __STUDY__/reports

      - name: Summarise
        id: summary
        if: ${{ !cancelled() }}
        env:
          PUSHED: ${{ steps.push.outcome }}
          SO_FAR: ${{ job.status }}
        run: |
          touch "$RUNNER_TEMP/cause.txt"
          if [ "$SO_FAR" = success ]; then
            cat reports/report.md >> "$GITHUB_STEP_SUMMARY"
            sed -E '/^## Results/,$d; s/^#/##/' reports/report.md | cut -c 1-2000
            printf '[The run](%s) has the whole report. ' "$RUN_URL"
            echo "To commit it, run \`git fetch\`, \`sequester sync\` and \`dvc repro\`."
          else
            {
              printf '**The job for the look failed.** [The log](%s) has more.\n\n' "$RUN_URL"
              if [ "$PUSHED" = failure ]; then
                printf '**Its record was not pushed.** Put the files of the artifact ledger-entries in ledger/entries, commit, and run sequester push.\n\n'
              fi
              sed -E '/^(passed|partial) /d; s/\r/ /g; s/^/    /' "$RUNNER_TEMP/cause.txt" | tail -n 25 | cut -c 1-500
            } | tee -a "$GITHUB_STEP_SUMMARY"
          fi > "$RUNNER_TEMP/text.md"
          end="$(openssl rand -hex 16)"
          printf 'text<<%s\n%s\n%s\n' "$end" "$(head -c 20000 "$RUNNER_TEMP/text.md")" "$end" >> "$GITHUB_OUTPUT"

  # A job of its own, so that the study's code never has a token that can comment.
  comment:
    needs: [evaluate, keep, look]
    if: always() && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          API: repos/${{ github.repository }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          MARKER: <!-- __NAME__ -->
          OF_CHECK: ${{ needs.evaluate.outputs.text }}
          OF_LOOK: ${{ needs.look.outputs.text }}
          OF_KEEP: ${{ needs.keep.result == 'failure' && '**This pull request has ledger entries that CI could not push.** Run `sequester push`.' || '' }}
        run: |
          newest="$(gh api "$API/pulls/$NUMBER" --jq .head.sha)"
          if [ "$newest" != "$COMMIT" ]; then
            echo "The run of a newer commit will comment."
            exit 0
          fi
          printf '%s\n\n' "$MARKER" "$OF_KEEP" "$OF_LOOK" "${OF_CHECK:-**The check left no summary.** See [the log]($RUN_URL).}" "<sub>Commit $COMMIT</sub>" > "$RUNNER_TEMP/comment.md"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id'
          id="$(gh api "$API/issues/$NUMBER/comments" --paginate --jq "$ours" | tail -n 1)"
          if [ -n "$id" ]; then
            gh api "$API/issues/comments/$id" --method PATCH --field "body=@$RUNNER_TEMP/comment.md" --silent
          else
            gh api "$API/issues/$NUMBER/comments" --method POST --field "body=@$RUNNER_TEMP/comment.md" --silent
          fi
