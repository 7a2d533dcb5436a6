---
# The hosts are machines of the lab. Run it with: pytest tests/integration/migration -k molecule
driver:
  name: default
  options:
    managed: false
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${LAB_INVENTORY}
        - --diff
scenario:
  test_sequence:
    - converge
    - idempotence
    - verify
