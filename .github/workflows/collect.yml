# Polls every provider into the bucket. docs/operating.md lists the variables and secrets to set.
name: collect

on:
  schedule:
    - cron: "17 * * * *" # GitHub delays and drops most runs that start on the full hour.
  workflow_dispatch:
    inputs:
      prefix:
        description: A folder below the store, for a trial run. Empty means the store itself.
        default: staging

permissions: {}

env:
  CATALOG_CONFIG: schedules/hourly.toml
  AWS_DEFAULT_REGION: ${{ vars.CATALOG_REGION || 'us-east-1' }}
  AWS_ENDPOINT_URL_S3: ${{ vars.CATALOG_ENDPOINT }}

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    outputs:
      store: ${{ steps.store.outputs.store }}
      jobs: ${{ steps.jobs.outputs.jobs }}
    steps:
      - id: store
        env:
          STORE: ${{ vars.CATALOG_STORE }}
          PREFIX: ${{ inputs.prefix }}
        run: |
          if [ -z "$STORE" ]; then
            echo "::notice::Nothing is collected, because the variable CATALOG_STORE names no bucket."
          elif [[ "$STORE" != s3://* || ! "$PREFIX" =~ ^[A-Za-z0-9_-]*$ ]]; then
            echo "::error::CATALOG_STORE must be s3://bucket/prefix, and a trial's prefix one plain word."
            exit 1
          else
            echo "store=${STORE%/}${PREFIX:+/$PREFIX}" >> "$GITHUB_OUTPUT"
          fi
      - if: steps.store.outputs.store
        uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - if: steps.store.outputs.store
        uses: ./.github/actions/set-up
      - id: jobs
        if: steps.store.outputs.store
        run: |
          jobs=$(catalog schedule --matrix)
          echo "jobs=$jobs" >> "$GITHUB_OUTPUT"

  collect:
    name: ${{ matrix.provider }}
    needs: plan
    if: needs.plan.outputs.store
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
      id-token: write
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    concurrency:
      group: collect-${{ needs.plan.outputs.store }}-${{ matrix.provider }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
        with:
          role: ${{ vars.CATALOG_ROLE_ARN }}
      - id: collect
        env:
          CATALOG_STORE: ${{ needs.plan.outputs.store }}
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.CATALOG_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.CATALOG_SECRET_ACCESS_KEY }}
          PROVIDER: ${{ matrix.provider }}
          BY_HAND: ${{ github.event_name == 'workflow_dispatch' && 'yes' || '' }}
          # Only the secrets that this provider declares.
          NAMES: ${{ join(matrix.keys, ' ') }}
          SECRET_0: ${{ secrets[matrix.keys[0]] }}
          SECRET_1: ${{ secrets[matrix.keys[1]] }}
          SECRET_2: ${{ secrets[matrix.keys[2]] }}
          SECRET_3: ${{ secrets[matrix.keys[3]] }}
        run: |
          slot=0
          for name in $NAMES; do
            secret="SECRET_$((slot++))"
            export "$name=${!secret}"
          done
          catalog schedule "$PROVIDER" --once --no-export ${BY_HAND:+--all}

  export:
    needs: [plan, collect]
    # Also after a provider failed, and never from a trial's store.
    if: ${{ !cancelled() && needs.plan.outputs.store && !inputs.prefix }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      id-token: write
    concurrency:
      group: export-${{ needs.plan.outputs.store }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/set-up
        with:
          role: ${{ vars.CATALOG_ROLE_ARN }}
      - env:
          CATALOG_STORE: ${{ needs.plan.outputs.store }}
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.CATALOG_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.CATALOG_SECRET_ACCESS_KEY }}
        run: catalog export configured
