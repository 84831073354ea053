# Rules for Prometheus: name this file under rule_files. The scrape job is taken to be "headwater".
groups:
  - name: headwater
    rules:
      - alert: HeadwaterDown
        expr: up{job="headwater"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: HeadwaterStalled
        expr: sum by (instance) (rate(headwater_tick_duration_seconds_count[1m])) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has stopped ticking."
      - alert: HeadwaterShedding
        expr: max by (instance, cause) (max_over_time(headwater_bottleneck[1m])) == 1
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} sheds snapshots for want of {{ $labels.cause }}."
      - alert: HeadwaterPacketLoss
        expr: rate(headwater_player_loss_ratio_sum[2m]) / rate(headwater_player_loss_ratio_count[2m]) > 0.05 and headwater_players >= 10
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "Players on {{ $labels.instance }} lose {{ $value | humanizePercentage }} of their packets."
      - alert: HeadwaterNearlyFull
        expr: headwater_clients / headwater_max_players > 0.95
        for: 5m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its slots taken."
