# The chart reads its alerts from here. docs/metrics.md says what to do about each.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: muster
  namespace: kube-system
spec:
  groups:
    - name: muster
      rules:
        - alert: MusterHasNoLeader
          expr: absent(leader_election_master_status{job="muster"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No Muster replica is seen to hold the Lease, so its pods are not being scheduled.
        - alert: MusterReplicaDown
          expr: up{job="muster"} == 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The Muster replica {{ $labels.instance }} cannot be scraped.
        - alert: MusterLoopIsSlow
          expr: |
            rate(muster_loop_delay_seconds_sum{job="muster"}[5m]) > 0.5
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The scheduling loop of {{ $labels.instance }} runs late for more than half of the time.
        - alert: MusterAttemptsFail
          expr: |
            sum(rate(scheduler_schedule_attempts_total{job="muster", result="error"}[5m]))
              / sum(rate(scheduler_schedule_attempts_total{job="muster"}[5m])) > 0.1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: More than a tenth of Muster's scheduling attempts end in an error.
        - alert: MusterApiRequestsFail
          expr: |
            sum by (instance) (rate(rest_client_requests_total{job="muster", code=~"5..|429|401|<error>"}[5m]))
              / sum by (instance) (rate(rest_client_requests_total{job="muster"}[5m])) > 0.05
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: More than 5% of the API requests of {{ $labels.instance }} fail.
        - alert: MusterWatchFails
          expr: sum by (resource) (rate(muster_watch_failures_total{job="muster"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Muster keeps failing to list and watch {{ $labels.resource }}.
        - alert: MusterGangIsHalfBound
          expr: max(muster_short_gangs{job="muster"}) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: For 30 minutes there has been a gang that holds nodes with fewer members than its minimum.
        - alert: MusterJobWaitsLong
          expr: max by (queue) (muster_queue_longest_wait_seconds{job="muster"}) > 12 * 3600
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: >-
              A job in {{ with $labels.queue }}the queue {{ . }}{{ else }}no queue{{ end }} has waited
              {{ $value | humanizeDuration }} to start.
        # The first half is a loop that runs and binds nothing. The second is one that hangs or has lost sight of
        # the cluster, so that its gauges say nothing.
        - alert: MusterLeaderIsStalled
          expr: |
            (
              sum by (instance) (muster_stalled_jobs{job="muster"}) > 0
                unless on (instance)
              rate(scheduler_schedule_attempts_total{job="muster", result="scheduled"}[5m]) > 0
            ) or (
              sum by (instance) (rate(muster_backlog_checks_total{job="muster"}[5m])) == 0
                unless on (instance)
              leader_election_master_status{job="muster"} == 0
            )
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: The leader {{ $labels.instance }} binds no pod although some fit, or has stopped looking at them.
