# A deployment for a work pool. Copy this file beside your study file, and from that folder:
#
#   prefect work-pool create shoalmap --type process
#   prefect deploy --all
#   prefect worker start --pool shoalmap
#
# The worker needs shoalmap, and must see that folder.
name: shoalmap

deployments:
  - name: nightly
    entrypoint: shoalmap.scheduled.advance
    parameters:
      study: study.yaml
      runs: 10  # each scheduled run adds at most this many,
      hours: 8  # and starts none after this long
    schedules:
      - cron: "0 22 * * *"
        timezone: UTC
    # No concurrency_limit: its lease lapses in an outage, which ends the flow run.
    # A run that finds the last one still going sees the study's lock, and ends at once.
    work_pool:
      name: shoalmap
