---
# The firewall and the cluster are the lab's. Run it with: pytest tests/integration/test_sync_playbook.py -k molecule
driver:
  name: default
  options:
    managed: false
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory
scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
