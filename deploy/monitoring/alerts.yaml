# Prometheus rules. Scrape the serving pool as job "facesift", and a shadow pool under another name.
groups:
  - name: facesift
    rules:
      - alert: FacesiftDown
        expr: absent(facesift_ready{job="facesift"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is ready, so no video is being judged.
          action: A worker's /readyz names the cause. Jobs wait in Kafka meanwhile.

      - alert: FacesiftOutage
        expr: sum by (job) (rate(facesift_outages_total[5m])) > 0
        for: 15m
        labels: { severity: critical }
        annotations:
          summary: Jobs of {{ $labels.job }} are waiting for Kafka, Redis, a store or the GPU.
          action: The log's "paused" and "will try again" lines name the service.

      - alert: FacesiftFallingBehind
        expr: |
          sum by (job) (facesift_lag_jobs) > 500
          and sum by (job) (facesift_lag_jobs) >= sum by (job) (facesift_lag_jobs offset 10m)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} is {{ $value }} jobs behind, and is not catching up."
          action: Add workers, up to one for each partition. Lag on one partition is one slow job.

      - alert: FacesiftStreamsLate
        expr: |
          histogram_quantile(0.99,
            sum by (job, le) (rate(facesift_job_seconds_bucket{kind="segment"}[5m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Verdicts of {{ $labels.job }} trail live streams by over five seconds.
          action: Add workers, or give streams a topic and a pool of their own.

      - alert: FacesiftManyErrors
        expr: |
          sum by (job) (increase(facesift_verdicts_total{decision="error", final="true"}[15m]))
            > 10 + 0.05 * sum by (job) (increase(facesift_verdicts_total{final="true"}[15m]))
        labels: { severity: warning }
        annotations:
          summary: Over 5% of the videos of {{ $labels.job }} end in an error.
          action: "`facesift dead list` shows the causes; replay the jobs once they are fixed."

      - alert: FacesiftInternalError
        expr: sum by (job) (increase(facesift_dead_letters_total{code="internal"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A job of {{ $labels.job }} met a fault in facesift itself.
          action: Report the traceback in the log.

      - alert: FacesiftStateLost
        expr: sum by (job) (increase(facesift_reasons_total{reason="state_lost"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Redis lost the state of streams of {{ $labels.job }}, which went to review.
          action: Check that Redis has appendonly on and the noeviction policy.

      - alert: FacesiftFlaggingMore
        expr: |
          sum by (job) (increase(facesift_verdicts_total{decision="fake", final="true"}[1h]))
            > 20 + 3 * sum by (job) (increase(facesift_verdicts_total{final="true"}[1h]))
            * sum by (job) (rate(facesift_verdicts_total{decision="fake", final="true"}[1d] offset 1h))
            / sum by (job) (rate(facesift_verdicts_total{final="true"}[1d] offset 1h))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} calls three times its usual share of videos fake."
          action: Look at a sample. It is a wave of forgeries, or new footage that the model misjudges.

      - alert: FacesiftMixedModels
        expr: count by (job) (count by (job, hash) (facesift_model_info)) > 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The workers of {{ $labels.job }} have run different models for an hour.
          action: Finish the roll-out or undo it. Streams that cross models go to review.
