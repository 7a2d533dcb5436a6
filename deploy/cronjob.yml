---
# Needs rbac.yml and the Secret pfsense. See docs/continuous-sync.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pfkube-edge
  namespace: pfkube-edge
data:
  settings.yml: |
    pfsense_owner: prod
    pfsense_in_cluster: true
    pfsense_dns_enabled: true
    pfsense_dns_domains: [example.com]
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: pfkube-edge
  namespace: pfkube-edge
spec:
  # With a wrong password, three runs in 30 minutes would lock the node out of the firewall. Hence also no retries.
  schedule: "*/20 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 900
      template:
        spec:
          serviceAccountName: pfkube-edge
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: sync
              image: pfkube-edge:0.2.0
              command: [ansible-playbook, pfkube.edge.sync, --diff, --extra-vars, "@/run/pfkube/settings/settings.yml"]
              env:
                - name: PFSENSE_URL
                  valueFrom:
                    secretKeyRef: {name: pfsense, key: url}
                - name: PFSENSE_USERNAME
                  valueFrom:
                    secretKeyRef: {name: pfsense, key: username}
                - name: PFSENSE_PASSWORD
                  valueFrom:
                    secretKeyRef: {name: pfsense, key: password}
                # Remove this and the volume ca if a public CA signed the firewall's certificate.
                - name: PFSENSE_SSLCAFILE
                  value: /run/pfkube/ca/ca.crt
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              resources:
                requests: {cpu: 100m, memory: 128Mi}
              volumeMounts:
                - {name: settings, mountPath: /run/pfkube/settings, readOnly: true}
                - {name: ca, mountPath: /run/pfkube/ca, readOnly: true}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: settings
              configMap:
                name: pfkube-edge
            - name: ca
              secret:
                secretName: pfsense
                items:
                  - {key: ca.crt, path: ca.crt}
            - name: tmp
              emptyDir: {}
