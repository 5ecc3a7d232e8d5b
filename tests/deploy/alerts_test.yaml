# Read by `promtool test rules`. Each case gives series, and the alerts that must then be firing.
rule_files: [../../deploy/monitoring/alerts.yaml]

tests:
  - name: a healthy pool
    interval: 1m
    input_series:
      - { series: 'facesift_ready{job="facesift"}', values: 1x180 }
      - { series: 'facesift_outages_total{job="facesift"}', values: 0x160 3x20 }
      - { series: 'facesift_lag_jobs{job="facesift"}', values: 9000-40x180 }
      - { series: 'facesift_model_info{job="facesift", hash="a"}', values: 1x180 }
      - { series: 'facesift_model_info{job="shadow", hash="b"}', values: 1x180 }
      - { series: 'facesift_verdicts_total{job="facesift", decision="clear", final="true"}', values: 0+100x180 }
      - { series: 'facesift_verdicts_total{job="facesift", decision="fake", final="true"}', values: 0+1x180 }
      - { series: 'facesift_verdicts_total{job="facesift", decision="error", final="true"}', values: 0+2x180 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 180m, exp_samples: [] }

  - name: everything at once
    interval: 1m
    input_series:
      - { series: 'facesift_ready{job="facesift"}', values: 0x180 }
      - { series: 'facesift_outages_total{job="facesift"}', values: 0+1x180 }
      - { series: 'facesift_lag_jobs{job="facesift"}', values: 0+10x180 }
      - { series: 'facesift_model_info{job="facesift", hash="a"}', values: 1x180 }
      - { series: 'facesift_model_info{job="facesift", hash="b"}', values: 1x180 }
      - { series: 'facesift_verdicts_total{job="facesift", decision="clear", final="true"}', values: 0+100x180 }
      - { series: 'facesift_verdicts_total{job="facesift", decision="fake", final="true"}', values: 0+1x119 120+20x60 }
      - { series: 'facesift_verdicts_total{job="facesift", decision="error", final="true"}', values: 0+10x180 }
      - { series: 'facesift_dead_letters_total{job="facesift", code="internal"}', values: 0x170 1x10 }
      - { series: 'facesift_reasons_total{job="facesift", reason="state_lost"}', values: 0x170 1x10 }
      - { series: 'facesift_job_seconds_bucket{job="facesift", kind="segment", le="5.0"}', values: 0+9x180 }
      - { series: 'facesift_job_seconds_bucket{job="facesift", kind="segment", le="10.0"}', values: 0+10x180 }
      - { series: 'facesift_job_seconds_bucket{job="facesift", kind="segment", le="+Inf"}', values: 0+10x180 }
    promql_expr_test:
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples: [{ labels: "{}", value: 9 }]
