# Reproduces and verifies the study on each pull request, and comments with what changed.
name: Evaluation (__STUDY__)

on:
  pull_request:

permissions:
  contents: write # to push the branch evaluation-ledger
  pull-requests: write

jobs:
  evaluate:
    # A fork's run cannot push to the ledger, so a look made there would leave no record.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
        working-directory: __STUDY__
    env:
      BASE: origin/${{ github.base_ref }}
      DVC_NO_ANALYTICS: "1"
      GIT_AUTHOR_NAME: GitHub Actions for ${{ github.actor }}
      GIT_AUTHOR_EMAIL: actions@users.noreply.github.com
      # Add your DVC remote's credentials here, from the repository's secrets.
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0

      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install
        run: pip install -r requirements.txt

      - name: Check that no ledger entry was removed or edited
        run: git diff --exit-code --name-status --no-renames --diff-filter=DM "$BASE...HEAD" -- ledger/entries

      - name: Fetch the data
        run: |
          if [ -n "$(dvc remote list)" ]; then
            dvc pull --allow-missing
          fi

      - name: Check that the ledger can be kept
        run: |
          sequester sync
          if git show-ref --quiet --verify refs/heads/evaluation-ledger; then
            git push origin evaluation-ledger
          fi

      # Before the pipeline runs, since it would write over a number that was edited by hand.
      - name: Verify what was committed
        run: |
          if git diff --quiet "$BASE...HEAD" -- reports; then
            echo "The pull request changes no report."
          else
            sequester verify
          fi

      - name: Reproduce
        run: dvc repro

      - name: Verify
        run: sequester verify

      - name: Keep the ledger entries that this run made
        if: always()
        run: |
          git show-ref --quiet --verify refs/heads/evaluation-ledger || exit 0
          for attempt in 1 2 3 4 5; do
            git push origin evaluation-ledger && exit 0
            echo "Push $attempt failed; merging the remote ledger."
            git fetch origin +refs/heads/evaluation-ledger:refs/remotes/origin/evaluation-ledger
            sequester sync
          done
          exit 1

      - name: Save the entries as an artifact if anything failed
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: ledger-entries
          path: __STUDY__/ledger/entries

      - name: Compare with the base
        # Add --fail-if-worse to block a change that is worse beyond noise.
        run: sequester diff "$(git merge-base "$BASE" HEAD)" | tee "$RUNNER_TEMP/comment.md"

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          if [ -s "$RUNNER_TEMP/comment.md" ]; then
            cat "$RUNNER_TEMP/comment.md" >> "$GITHUB_STEP_SUMMARY"
            gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/comment.md"
          fi
