---
groups:
  - name: pfkube-edge
    rules:
      - alert: PfkubeNoSuccess
        # A replica that waits for the Lease has had no success, and one that has just started has not yet.
        expr: time() - max by (owner, firewall) (max_over_time(pfkube_last_success_timestamp_seconds[2h])) > 3600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No sync of {{ $labels.owner }} to {{ $labels.firewall }} has succeeded for an hour.
      - alert: PfkubeAbsent
        expr: absent(pfkube_last_success_timestamp_seconds)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: No sync to pfSense has reported for an hour.
      - alert: PfkubeCertificateEndsSoon
        expr: max by (owner, firewall, certificate) (pfkube_certificate_end_timestamp_seconds) - time() < 14 * 86400
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: The certificate {{ $labels.certificate }} on {{ $labels.firewall }} ends within 14 days.
