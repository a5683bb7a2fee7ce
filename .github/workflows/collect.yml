# Polls every provider into the bucket. docs/operating.md lists the variables and secrets to set.
name: collect

on:
  schedule:
    - cron: "17 * * * *" # GitHub delays and drops most runs that start on the full hour.
  workflow_dispatch:
    inputs:
      for_real:
        description: Write to the store itself. Otherwise this is a trial, in the folder named below.
        type: boolean
        default: false
      prefix:
        description: A folder below the store, for a trial.
        default: staging
      provider:
        description: Poll only this provider.
      force:
        description: Publish what a guard would hold. Needs a provider.
        type: boolean
        default: false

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
      providers: ${{ steps.providers.outputs.providers }}
    steps:
      - id: store
        env:
          STORE: ${{ vars.CATALOG_STORE }}
          PREFIX: ${{ !inputs.for_real && inputs.prefix || '' }}
        run: |
          if [ -z "$STORE" ]; then
            echo "::notice::Nothing is collected, because the variable CATALOG_STORE names no bucket."
          elif [[ "$STORE" != s3://* || ! "$PREFIX" =~ ^[A-Za-z0-9_-]*$ ]]; then
            echo "::error::CATALOG_STORE must be s3://bucket/prefix, and a trial's prefix one plain word."
            exit 1
          else
            [ -z "$PREFIX" ] || echo "::notice::This is a trial, below $PREFIX/. The store itself is not touched."
            echo "store=${STORE%/}${PREFIX:+/$PREFIX}" >> "$GITHUB_OUTPUT"
          fi
      - if: steps.store.outputs.store
        uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - if: steps.store.outputs.store
        uses: ./.github/actions/set-up
      - id: providers
        if: steps.store.outputs.store
        env:
          PROVIDER: ${{ inputs.provider }}
          FORCE: ${{ inputs.force && 'yes' || '' }}
        # Names alone. A runner drops an output that holds a line of any secret, and a line of Google's key is "{".
        run: |
          if [ -n "$FORCE" ] && [ -z "$PROVIDER" ]; then
            echo "::error::Name the provider to force."
            exit 1
          fi
          jobs=$(catalog schedule --matrix -- ${PROVIDER:+"$PROVIDER"})
          names=$(python -c 'import json, sys; print(json.dumps([job["provider"] for job in json.load(sys.stdin)]))' <<< "$jobs")
          echo "providers=$names" >> "$GITHUB_OUTPUT"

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
        provider: ${{ fromJSON(needs.plan.outputs.providers) }}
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
          FORCE: ${{ inputs.force && 'yes' || '' }}
          CATALOG_CACHE_DIR: ${{ runner.temp }}/cache
          # Named one by one, since a runner is sent every secret of the repository if their names are computed.
          CLOUDRIFT_API_KEY: ${{ matrix.provider == 'cloudrift' && secrets.CLOUDRIFT_API_KEY || '' }}
          DAYTONA_API_KEY: ${{ matrix.provider == 'daytona' && secrets.DAYTONA_API_KEY || '' }}
          DIGITALOCEAN_TOKEN: ${{ matrix.provider == 'digitalocean' && secrets.DIGITALOCEAN_TOKEN || '' }}
          GOOGLE_APPLICATION_CREDENTIALS: ${{ matrix.provider == 'gcp' && secrets.GOOGLE_APPLICATION_CREDENTIALS || '' }}
          GOOGLE_CLOUD_PROJECT: ${{ matrix.provider == 'gcp' && secrets.GOOGLE_CLOUD_PROJECT || '' }}
          HOTAISLE_API_TOKEN: ${{ matrix.provider == 'hotaisle' && secrets.HOTAISLE_API_TOKEN || '' }}
          HOTAISLE_TEAM_HANDLE: ${{ matrix.provider == 'hotaisle' && secrets.HOTAISLE_TEAM_HANDLE || '' }}
          HYPERSTACK_API_KEY: ${{ matrix.provider == 'hyperstack' && secrets.HYPERSTACK_API_KEY || '' }}
          JL_API_KEY: ${{ matrix.provider == 'jarvislabs' && secrets.JL_API_KEY || '' }}
          LAMBDA_API_KEY: ${{ matrix.provider == 'lambdalabs' && secrets.LAMBDA_API_KEY || '' }}
          LINODE_TOKEN: ${{ matrix.provider == 'linode' && secrets.LINODE_TOKEN || '' }}
          NEBIUS_SERVICE_ACCOUNT_ID: ${{ matrix.provider == 'nebius' && secrets.NEBIUS_SERVICE_ACCOUNT_ID || '' }}
          NEBIUS_PUBLIC_KEY_ID: ${{ matrix.provider == 'nebius' && secrets.NEBIUS_PUBLIC_KEY_ID || '' }}
          NEBIUS_PRIVATE_KEY_FILE: ${{ matrix.provider == 'nebius' && secrets.NEBIUS_PRIVATE_KEY_FILE || '' }}
          NEBIUS_IAM_TOKEN: ${{ matrix.provider == 'nebius' && secrets.NEBIUS_IAM_TOKEN || '' }}
          PRIME_API_KEY: ${{ matrix.provider == 'primeintellect' && secrets.PRIME_API_KEY || '' }}
          RUNPOD_API_KEY: ${{ matrix.provider == 'runpod' && secrets.RUNPOD_API_KEY || '' }}
          ECSAPI_TOKEN: ${{ matrix.provider == 'seeweb' && secrets.ECSAPI_TOKEN || '' }}
          SHADEFORM_API_KEY: ${{ matrix.provider == 'shadeform' && secrets.SHADEFORM_API_KEY || '' }}
          VAST_API_KEY: ${{ matrix.provider == 'vastai' && secrets.VAST_API_KEY || '' }}
          VERDA_CLIENT_ID: ${{ matrix.provider == 'verda' && secrets.VERDA_CLIENT_ID || '' }}
          VERDA_CLIENT_SECRET: ${{ matrix.provider == 'verda' && secrets.VERDA_CLIENT_SECRET || '' }}
          VULTR_API_KEY: ${{ matrix.provider == 'vultr' && secrets.VULTR_API_KEY || '' }}
        run: catalog schedule "$PROVIDER" --once --no-export ${BY_HAND:+--all} ${FORCE:+--force}
      # Anyone can download a public repository's artifacts.
      - if: failure() && github.event.repository.private
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: failure-${{ matrix.provider }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/cache/failures
          retention-days: 3
          if-no-files-found: ignore

  export:
    needs: [plan, collect]
    # Also after a provider failed, and never from a trial's store.
    if: ${{ !cancelled() && needs.plan.outputs.store && (inputs.for_real || !inputs.prefix) }}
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
