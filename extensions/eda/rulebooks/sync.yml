---
# Runs the playbook pfkube.edge.sync on this machine when the cluster changes. See docs/continuous-sync.md.
- name: pfkube.edge
  hosts: all,localhost
  sources:
    - pfkube.edge.cluster_changes:
        ruleset: pfkube.edge
        kubeconfig: "{{ pfsense_watch_kubeconfig | default('') }}"
        context: "{{ pfsense_watch_context | default('') }}"
        in_cluster: "{{ pfsense_watch_in_cluster | default('') }}"
        sources: "{{ pfsense_watch_sources | default('') }}"
        namespaces: "{{ pfsense_watch_namespaces | default('') }}"
        declaration_namespaces: "{{ pfsense_watch_declaration_namespaces | default('') }}"
        labels: "{{ pfsense_watch_labels | default('') }}"
        settle: "{{ pfsense_watch_settle | default('') }}"
        max_wait: "{{ pfsense_watch_max_wait | default('') }}"
        resync: "{{ pfsense_watch_resync | default('') }}"
        retry: "{{ pfsense_watch_retry | default('') }}"
  rules:
    - name: Sync, and tell the source how it ended
      condition: event.pfkube_sync is defined
      actions:
        - run_playbook:
            name: pfkube.edge.sync
            set_facts: true
            extra_vars:
              # ansible-rulebook drops the artifacts of a playbook that fails, and they tell a refused login.
              __pfsense_sync_ignore_errors: true
        - set_fact:
            fact:
              pfkube_finished: true

    # The rule engine drops a fact that no rule mentions.
    - name: Keep the outcome for the source
      condition:
        any:
          - fact.pfkube_edge is defined
          - fact.pfkube_edge_failure is defined
          - fact.pfkube_finished is defined
      action:
        none:
